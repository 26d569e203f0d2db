import pytest

import radiosim
from radiosim import InputError

TOKEN = "Correct-Horse-7"
SCAN = {"device": "phone", "rssi": {"ap1": -50}}
ELSEWHERE = {"REMOTE_ADDR": "192.0.2.9"}  # only a value in the test client's request


def bearer(token=TOKEN):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(params=["serve", "live"])
def start(request, serve, stack, scenario, counter):
    if request.param == "serve":
        return serve
    options = {"port": 0, "paused": True}
    return lambda **more: stack.enter_context(radiosim.live(scenario, counter, **options | more))


def calls(server):
    """Every method and route of the API."""
    for rule in server.app.url_map.iter_rules():
        if rule.rule.startswith("/v1/"):
            path = rule.rule.partition("<")[0] + "x" * ("<" in rule.rule)
            yield from ({"method": method, "path": path} for method in rule.methods - {"HEAD"})


def statuses(server, **request):
    return {server.app.test_client().open(**call, **request).status_code for call in calls(server)}


def test_the_default_address_is_loopback(start):
    assert start().url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_any_other_address_is_refused_without_a_token_before_binding(start, host, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it tried to bind"))
    with pytest.raises(InputError, match="needs a token"):
        start(host=host)


@pytest.mark.parametrize("token", ["", "short", "has a space", "x" * 201])
def test_a_weak_or_unsendable_token_is_refused(serve, token):
    with pytest.raises(InputError, match="8 to 200"):
        serve(token=token)


def test_a_busy_port_is_named(serve):
    port = int(serve().url.rpartition(":")[2])
    with pytest.raises(InputError, match=f"port {port}"):
        serve(port=port)


def test_with_a_token_every_route_needs_it(start):
    server = start(token=TOKEN)
    for headers in ({}, bearer(""), bearer(TOKEN[:-1]), bearer(TOKEN.lower()), bearer("é" * 15)):
        assert statuses(server, headers=headers) == {401}
    granted = statuses(server, headers=bearer() | {"Host": "lab.test"}, environ_base=ELSEWHERE)
    assert 200 in granted
    assert not granted & {401, 403, 500}
    assert TOKEN not in server.app.test_client().get("/").text


@pytest.mark.parametrize(
    "sent",
    [
        {"headers": {"Origin": "http://other.test"}},
        {"headers": {"Origin": "http://localhost:3000"}},
        {"headers": {"Origin": "null"}},
        {"headers": {"Sec-Fetch-Site": "cross-site"}},
        {"headers": {"Sec-Fetch-Site": "same-site"}},
        {"headers": {"Host": "rebound.test", "Sec-Fetch-Site": "same-origin"}},
        {"headers": {"Host": "127.0.0.1.rebound.test:8000"}},
        {"environ_base": ELSEWHERE},
    ],
    ids=str,
)
def test_other_origins_names_and_machines_can_neither_read_nor_write(start, sent):
    assert statuses(start(), **sent) == {403}


def test_other_origins_cannot_use_the_find3_routes_either(client):
    headers = {"Origin": "http://other.test"}
    scan = {"f": "home", "d": "phone", "s": {"wifi": {"ap1": -50}}}
    assert client.post("/data", json=scan, headers=headers).status_code == 403
    assert client.get("/api/v1/data/home", headers={"Host": "rebound.test"}).status_code == 403
    assert client.get("/v1/devices").json["devices"] == []


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000", "LOCALHOST"])
def test_the_servers_own_page_is_answered_and_grants_nobody_else(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    response = client.post("/v1/locate", json=SCAN, headers=headers)
    assert response.status_code == 200
    assert "Access-Control-Allow-Origin" not in response.headers
    assert response.headers["Cache-Control"] == "no-store"


def test_the_page_may_be_linked_to_but_not_framed(client):
    response = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
