import hashlib
import io
import zipfile
from http.server import BaseHTTPRequestHandler

import pytest
from huggingface_hub import constants

from hf_lld.corpora.loading import load_dataset
from hf_lld.corpora.sources import SOURCES, SourceFile, read_source
from hf_lld.errors import InputError
from tests.loopback_hub import serve
from tests.small_corpora import TREES, polarity_file

CONTENT = polarity_file()


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(self.server.promised or len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("HF_LLD_DATA_DIR", raising=False)
    monkeypatch.setenv("HF_LLD_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with serve(Files) as server:
        vars(server).update(body=CONTENT, status=200, promised=None, requests=0)
        source = SourceFile(f"{server.endpoint}/custrev.all", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setitem(SOURCES, "custrev.all", source)
        yield server


def test_one_download_serves_every_fold(server):
    assert [sum(load_dataset("cr", fold=fold).num_rows.values()) for fold in (0, 1)] == [100, 100]
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"body": CONTENT[:500], "promised": len(CONTENT)}, "Cannot download"),
        ({"body": CONTENT[:500]}, "failed its checksum"),
        ({"body": b"1" + CONTENT[1:]}, "failed its checksum"),
        ({"status": 404}, "HTTP 404"),
    ],
    ids=["connection cut", "truncated", "corrupt", "gone"],
)
def test_a_bad_download_is_refused_and_not_cached(server, tmp_path, fault, message):
    vars(server).update(fault)
    with pytest.raises(InputError, match=f"{message}.*FOLDER/custrev.all and set HF_LLD_DATA_DIR"):
        load_dataset("cr")
    assert not list(tmp_path.glob("downloads/*"))
    vars(server).update(body=CONTENT, status=200, promised=None)
    assert load_dataset("cr")["test"].num_rows == 10


def test_a_damaged_cache_is_replaced(server, tmp_path):
    read_source("custrev.all")
    (tmp_path / "downloads" / "custrev.all").write_bytes(CONTENT[:500])
    assert read_source("custrev.all") == CONTENT


def test_offline_the_error_says_what_to_put_where(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=f"save {server.endpoint}/custrev.all as FOLDER/custrev.all"):
        load_dataset("cr")
    assert server.requests == 0


def test_an_archive_is_checked_and_fetched_once(server, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name in ("train", "dev", "test"):
            packed.writestr(f"trees/{name}.txt", TREES)
            source = SourceFile(f"{server.endpoint}/trees.zip", "a mirror's", f"trees/{name}.txt", lines=3)
            monkeypatch.setitem(SOURCES, f"sst/{name}.txt", source)
    for server.body in (archive.getvalue()[:-40], archive.getvalue().replace(b"shines", b"whines")):
        with pytest.raises(InputError, match="failed its checksum"):
            load_dataset("sst1")
    server.body, server.requests = archive.getvalue(), 0
    assert (load_dataset("sst1")["test"].num_rows, server.requests) == (3, 1)
