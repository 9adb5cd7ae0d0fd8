"""The page's layout and events."""

from pathlib import Path
from typing import Any

import gradio as gr

from ..defaults import DEFAULT_GROUP_SIZE, DEFAULT_R
from ..errors import InputError
from .answers import MAX_GROUP_SIZE, MAX_PICTURE_MEGABYTES, Models, Question
from .markup import group_html, note_html

STYLE = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
THEME = gr.themes.Base(primary_hue="indigo", neutral_hue="slate", font=["system-ui", "Arial", "sans-serif"]).set(
    body_text_color_subdued="*neutral_500", block_radius="*radius_lg", block_title_text_color="*body_text_color"
)

_HEADING = "<h1>PCMORL</h1><p>One input, a group of texts, and a dial from faithful to diverse.</p>"
_TEXT_BOXES = {
    "paraphrase": {"label": "Text", "placeholder": "The ferry was cancelled because of high winds."},
    "recipe": {"label": "Title, then an ingredient a line", "placeholder": "Pancakes\n2 eggs\n1 cup of flour"},
}
# gradio's own picture input stores uploads, and takes a path or URL in their place. This one sends the bytes.
_PICKER = (
    '<label class="picker"><input type="file" accept="image/*" aria-label="Picture">'
    '<img alt=""><span>Choose a picture, or drop one here</span></label>'
)
_PICKER_SCRIPT = Path(__file__).with_name("picker.js").read_text(encoding="utf-8")


def page(models: Models) -> gr.Blocks:
    def text_box(name: str) -> dict[str, Any]:
        return _TEXT_BOXES.get(models.tasks[name], {}) | {"visible": models.tasks[name] != "caption"}

    def switch(name: str) -> list[Any]:
        return [gr.update(**text_box(name)), gr.update(visible=models.tasks[name] == "caption"), empty]

    def generate(name: str, text: str, picture: str, r: float, group_size: int, seed: int | None) -> str:
        source = {"picture": picture} if models.tasks[name] == "caption" else {"text": text}
        fields = source | {"model": name, "r": r, "group_size": group_size, "seed": seed}
        try:
            answer = models.answer(Question.checked(fields))
        except InputError as error:
            return note_html(str(error), is_error=True)  # not gr.Error, which reads its message as HTML
        return group_html(answer, text if models.tasks[name] == "paraphrase" else None, group_size)

    empty = note_html("The group will appear here.")
    with gr.Blocks(title="PCMORL", analytics_enabled=False) as blocks:
        gr.HTML(_HEADING, elem_id="heading")
        with gr.Row():
            with gr.Column(scale=2):
                model = gr.Dropdown(
                    list(models.tasks), value=models.default, label="Model", visible=len(models.tasks) > 1
                )
                text = gr.Textbox(lines=4, **text_box(models.default))
                picture = gr.HTML(
                    html_template=_PICKER,
                    js_on_load=_PICKER_SCRIPT,
                    visible=models.tasks[models.default] == "caption",
                    megabytes=MAX_PICTURE_MEGABYTES,
                )
                r = gr.Slider(0, 1, DEFAULT_R, step=0.05, label="r", info="0 is faithful, 1 is diverse")
                group_size = gr.Slider(1, MAX_GROUP_SIZE, DEFAULT_GROUP_SIZE, step=1, precision=0, label="Group size")
                seed = gr.Number(0, precision=0, label="Seed", info="Leave it empty for a new group each time")
                button = gr.Button("Generate", variant="primary")
            with gr.Column(scale=3):
                result = gr.HTML(empty, elem_id="result")
        model.change(switch, model, [text, picture, result], queue=False, show_progress="hidden")
        inputs = [model, text, picture, r, group_size, seed]
        gr.on([button.click, text.submit], generate, inputs, result, queue=False, show_progress="full")
    blocks.state_session_capacity = 16  # a session keeps its last picture in memory
    return blocks
