import os
from functools import partial
from multiprocessing import forkserver
from pathlib import Path
from threading import Thread

import pytest
from hub_stand_in import Hub
from support import flags, mle_flags, teacher_flags

from hf_pcmorl.trainers.launch import train_mle, train_rl, train_teacher

from .forking import CONTEXT
from .stages import Stage


@pytest.fixture(scope="session")
def hub_server():
    with Hub() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(hub_server):
    hub_server.reset()
    return hub_server


@pytest.fixture(scope="session")
def child_environment(hub_server, tmp_path_factory):
    """The only Hub that a child process knows is the stand-in."""
    return {
        "HF_ENDPOINT": hub_server.url,
        "HF_HOME": str(tmp_path_factory.mktemp("home")),
        "HF_TOKEN": "hf_dummy",
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_ETAG_TIMEOUT": "10",  # the caller's own is meant for another server
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }


@pytest.fixture(scope="session", autouse=True)
def fork_server(child_environment):
    paths = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (child_environment | {"PYTHONPATH": os.pathsep.join(paths)}).items():
            patch.setenv(name, value)
        CONTEXT.set_forkserver_preload([f"{__package__}.warm_start"])
        forkserver.ensure_running()


@pytest.fixture(params=["mle", "rl", "teacher"])
def stage(request):
    if request.param == "mle":
        return Stage(train_mle, partial(mle_flags, hidden_size=64))  # wide enough for Muon
    if request.param == "rl":
        return Stage(train_rl, partial(flags, model_name_or_path=request.getfixturevalue("trained")))
    return Stage(train_teacher, partial(teacher_flags, train_file=request.getfixturevalue("recipe_file")))
