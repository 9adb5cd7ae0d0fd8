"""The papers' figures, by table and by line."""

STRATEGY_1 = ("bleu4", "rouge_l", "cider", "bertscore_rescaled", "self_cider")
STRATEGY_2 = ("cider", "self_cider")
RECIPE_MEASURES = ("bleu1", "bleu4", "action_bleu1", "action_bleu4", "state_bleu1", "state_bleu4")

Figures = dict[str, tuple[float, ...]]

# Chen et al. (2023), and Bosselut et al. (2018) as read from their poster's charts. Neither has Flickr8k.
PUBLISHED: dict[str, Figures] = {
    "quora": {
        "MLE LSTM-Att": (24.5, 53.1, 222.2, 50.3, 0),
        "MLE Transformer": (25.3, 52.8, 241.6, 53.3, 0),
        "MLE X-LAN": (26.8, 54.4, 247.5, 53.2, 0),
        "MLE SCVAE": (26.3, 54.3, 246.0, 53.3, 26.0),
        "MLE CVAE": (26.2, 53.5, 240.5, 52.7, 12.0),
        "RL X-LAN": (27.2, 55.7, 254.3, 53.9, 0),
        "RL SCVAE": (27.1, 55.6, 254.0, 53.9, 20.8),
        "RL CVAE": (26.9, 55.4, 252.5, 53.8, 3.8),
        "PCMORL, r = 0": (28.5, 56.7, 267.8, 55.5, 12.3),
        "PCMORL, r = 0.9": (25.0, 53.3, 235.9, 51.3, 51.0),
        "RL X-LAN, 5-best beam": (234.7, 52.8),
        "PCMORL, distinct, r = 0": (246.1, 52.9),
        "PCMORL, distinct, r = 0.8": (241.1, 56.8),
        "PCMORL, distinct, r = 0.9": (220.8, 62.8),
    },
    "coco_paraphrase": {
        "MLE LSTM-Att": (29.8, 53.4, 107.6, 57.1, 0),
        "MLE Transformer": (23.5, 48.4, 87.1, 51.5, 0),
        "MLE X-LAN": (29.9, 53.3, 109.7, 58.2, 0),
        "MLE SCVAE": (29.8, 53.2, 109.2, 57.8, 16.0),
        "MLE CVAE": (29.2, 52.9, 107.6, 57.5, 14.1),
        "RL X-LAN": (31.8, 54.9, 119.0, 59.2, 0),
        "RL SCVAE": (31.3, 54.8, 118.7, 59.0, 15.4),
        "RL CVAE": (31.6, 55.0, 119.1, 59.1, 1.5),
        "PCMORL, r = 0": (31.4, 54.9, 119.1, 58.9, 15.6),
        "PCMORL, r = 0.9": (26.9, 51.9, 105.3, 56.8, 62.7),
        "RL X-LAN, 5-best beam": (114.1, 54.6),
        "PCMORL, distinct, r = 0": (115.4, 55.1),
        "PCMORL, distinct, r = 0.8": (110.7, 61.2),
        "PCMORL, distinct, r = 0.9": (103.9, 66.2),
    },
    "coco_caption": {
        "MLE LSTM-Att": (37.1, 57.3, 114.6, 63.3, 0),
        "MLE Transformer": (36.8, 57.0, 115.9, 63.7, 0),
        "MLE X-LAN": (37.9, 58.0, 120.3, 64.8, 0),
        "MLE SCVAE": (37.1, 57.5, 119.1, 64.5, 18.5),
        "MLE CVAE": (37.2, 57.6, 119.7, 64.7, 11.0),
        "RL X-LAN": (39.5, 59.0, 131.2, 66.4, 0),
        "RL SCVAE": (38.8, 59.1, 130.9, 66.2, 11.5),
        "RL CVAE": (38.6, 59.1, 131.0, 66.2, 1.6),
        "PCMORL, r = 0": (38.9, 59.0, 131.0, 66.3, 16.2),
        "PCMORL, r = 0.9": (35.3, 57.2, 123.4, 65.2, 54.9),
        "RL X-LAN, 5-best beam": (123.9, 54.3),
        "PCMORL, distinct, r = 0": (125.9, 54.4),
        "PCMORL, distinct, r = 0.8": (125.3, 56.6),
        "PCMORL, distinct, r = 0.9": (120.5, 62.1),
    },
    "flickr8k": {},
    "recipes": {
        "MLE": (26.9, 4.74, 31.2, 4.83, 51.9, 26.4),
        "+ ROUGE-L": (29.0, 4.86, 33.5, 4.73, 56.9, 27.8),
        "+ BLEU-1": (31.2, 5.60, 32.3, 5.09, 52.6, 25.4),
        "+ relative teacher": (27.8, 4.88, 34.4, 5.60, 58.3, 29.1),
        "+ relative teacher + BLEU-4": (29.6, 5.26, 35.1, 5.55, 59.1, 29.2),
    },
}
