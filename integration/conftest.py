"""llama.cpp's server on loopback, with a small real model."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import openai
import pytest
from huggingface_hub import snapshot_download

from tasks import MODEL
from to_gguf import convert


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    source = snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])
    convert(Path(source), folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("llama-server"), "--model", folder / "model.gguf"]
    command += f"--host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size 4096".split()
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as run,
    ):
        try:
            assert any(is_ready(client) for _ in range(120)), (folder / "log").read_text()
            yield client
        finally:
            run.terminate()


def is_ready(client):
    try:
        client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": "Hi"}], max_tokens=1
        )
    except (openai.APIConnectionError, openai.InternalServerError):
        time.sleep(0.5)
        return False
    return True
