"""Only the user's own page gets in."""

import pytest

from hf_lld.server.serving import listening_socket
from tests.plain_mistakes import TEXTS
from tests.server.reviewing import saved_labels

DECISION = {"rows": [0], "label": "bad"}


def test_every_route_needs_the_token_the_host_and_the_origin(client, folder):
    own = {"Authorization": f"Bearer {client.token}"}
    strangers = [
        own | {"Host": f"example.test:{client.port}"},
        own | {"Host": f"127.0.0.1.example.test:{client.port}"},
        own | {"Origin": "http://example.test"},
        own | {"Origin": "http://127.0.0.1:1"},
        own | {"Origin": "null"},
    ]
    routes = {"/state": None, "/findings": None, "/decide": DECISION, "/undo": DECISION, "/cleaned": {}}
    for path, body in routes.items():
        for headers in [{}, {"Authorization": "Bearer "}, {"Authorization": "Bearer é"}, *strangers]:
            assert client.request(path, body, headers).status == 403
    for path in ("/", "/?token=", f"/?token={client.token[:-1]}", "/?token=%F0%9F%98%80"):
        answer = client.request(path, headers={})
        assert answer.status == 403 and TEXTS[0] not in answer.text
    assert {client.request(f"/?token={client.token}", headers=headers).status for headers in strangers} == {403}
    assert {path.name for path in folder.iterdir()} <= {"review.json", ".review.lock"}

    local = own | {"Host": f"localhost:{client.port}", "Origin": f"http://localhost:{client.port}"}
    assert client.request("/decide", DECISION, local).status == 200


def test_the_page_may_load_nothing_and_sets_no_cookie(client):
    headers = {name.lower(): value for name, value in client.request(f"/?token={client.token}").headers.items()}
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert not {"set-cookie", "access-control-allow-origin"} & headers.keys()


def test_no_path_from_the_browser_is_read_or_written(client, folder, tmp_path):
    client.decide(0, "bad")
    for path in ("/reviewed.csv", "/../data.csv", "/%2e%2e/data.csv"):
        assert client.request(path).status == 404
    client.state("/cleaned", {"output": str(tmp_path / "elsewhere.csv")})
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "review"}
    assert (folder / "cleaned.csv").is_file()


def test_a_malformed_request_changes_nothing(client, folder):
    rows = [None, [], [-1], [len(TEXTS)], ["0"], [True], [0.5]]
    changes = [*({"rows": each} for each in rows), {"label": 1}, {"label": " "}, {"junk": True}]
    for body in [[], *(DECISION | change for change in changes)]:
        assert client.request("/decide", body).status == 400
    assert client.request("/undo", {"rows": [0]}).status == 400
    assert client.request("/undo", {"rows": [0], "times": [1]}).status == 409
    assert saved_labels(folder) == {}


def test_the_server_listens_on_the_loopback_address_alone():
    with listening_socket(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(ValueError, match=f"Cannot use port {port}"):
            listening_socket(port)
