"""Sites that curl and browsers open, client certificates, HTTP/2 and SOCKS."""

import asyncio
import os
import socket
import ssl
import subprocess
from datetime import UTC, datetime

import pycurl
import pytest
import trustme
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.events import RequestReceived

from crawlerproj.net.curl import trust_options
from tests.support.files import findings
from tests.support.misbehaving import OK
from tests.support.server import Server, page


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority


@pytest.fixture
def search(crawl, tmp_path):
    env = {"SSL_CERT_FILE": tmp_path / "ca.pem"}
    return lambda *words, **more: crawl("websearch", "word", *words, env={**env, **more})


def context_for(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    names = ("127.0.0.1", "*.127-0-0-1.test")
    authority.issue_cert(*names, key_type=trustme.KeyType.RSA).configure_cert(context)
    return context


def test_rsa_key_exchange_and_an_underscore_under_a_wildcard(serve, search, authority):
    context = context_for(authority)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("AES128-GCM-SHA256")
    assert search(serve({"/": "word"}, tls=context).named("my_blog")).status == 0


def test_a_certificate_from_plain_openssl(serve, search, tmp_path):
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj"
    command = ["openssl", *words.split(), "/CN=Mine", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    assert search(serve({"/": "word"}, tls=context).url).status == 0


def test_a_body_that_ends_by_closing_needs_no_close_notify(serve, search, authority):
    async def abruptly(asked):
        asked.writer.write(OK + b"\r\nword")
        await asyncio.sleep(0.1)
        asked.writer.get_extra_info("socket").shutdown(socket.SHUT_WR)
        await asyncio.sleep(0.5)

    site = serve({"/": abruptly}, tls=context_for(authority))
    assert (search(site.url).status, site.paths) == (0, ["/"])


def test_the_client_certificate_goes_to_the_start_origins_only(serve, search, authority, tmp_path):
    context = context_for(authority)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    other = serve({"/": "word"}, tls=context)
    site = serve({"/": page(other.url, text="word")}, tls=context)
    client = authority.issue_cert("client.test")
    client.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    client.private_key_pem.write_to_path(tmp_path / "key.pem")
    assert search(site.url).status == 2
    result = search("-d1", site.url, "--client-cert=cert.pem", "--client-key=key.pem")
    assert (result.lines, other.asked) == ([f"{site.url}/: word"], [])
    without_key = search(site.url, "--client-cert=cert.pem")
    assert (without_key.status, "not a PEM certificate and its key" in without_key.stderr) == (
        2,
        True,
    )


class Http2Server(Server):
    """Speaks nothing else. Every page has the word, and links to twelve more."""

    async def _serve(self, reader, writer):
        self.connections += 1
        self._tasks.add(asyncio.current_task())
        connection = H2Connection(H2Configuration(client_side=False))
        connection.initiate_connection()
        while data := await reader.read(65536):
            for event in connection.receive_data(data):
                if isinstance(event, RequestReceived):
                    self._tasks.add(asyncio.create_task(self._reply(connection, writer, event)))
            writer.write(connection.data_to_send())

    async def _reply(self, connection, writer, event):
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(0.1)
        self.in_flight -= 1
        connection.send_headers(
            event.stream_id, [(":status", "200"), ("content-type", "text/html")]
        )
        body = page(*range(12), text="word").body.encode()
        connection.send_data(event.stream_id, body, end_stream=True)
        writer.write(connection.data_to_send())


def test_over_http2_per_host_counts_streams(search, authority):
    context = context_for(authority)
    context.set_alpn_protocols(["h2"])
    site = Http2Server(tls=context)
    try:
        result = search("-d1", site.url, "--per-host=3")
    finally:
        site.close()
    assert (len(result.lines), site.most_in_flight, site.connections) == (13, 3, 1)


class OneStreamServer(Http2Server):
    """Serves only the first stream of a connection, as nginx does with `keepalive_requests 1`."""

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        connection = H2Connection(H2Configuration(client_side=False))
        connection.initiate_connection()
        while data := await reader.read(65536):
            for event in connection.receive_data(data):
                if isinstance(event, RequestReceived) and event.stream_id == 1:
                    self._tasks.add(asyncio.create_task(self._reply(connection, writer, event)))
                elif isinstance(event, RequestReceived):
                    connection.reset_stream(event.stream_id, ErrorCodes.REFUSED_STREAM)
            writer.write(connection.data_to_send())


def test_a_refused_stream_costs_no_try(search, authority):
    context = context_for(authority)
    context.set_alpn_protocols(["h2"])
    site = OneStreamServer(tls=context)
    try:
        result = search("-d1", site.url, "--per-host=16", "-s", "RETRY_TIMES=0")
    finally:
        site.close()
    assert (result.status, len(result.lines)) == (0, 13)


class OldTlsServer(Server):
    """Begins TLS 1.2 without the renegotiation extension, and notes the kind of the next record."""

    def __init__(self, certificate):
        self._certificate = ssl.PEM_cert_to_DER_cert(certificate.bytes().decode())
        super().__init__()

    async def _serve(self, reader, writer):
        def sized(data, width=3):
            return len(data).to_bytes(width) + data

        await reader.readexactly(int.from_bytes((await reader.readexactly(5))[3:]))
        hello = b"\2" + sized(b"\3\3" + os.urandom(32) + b"\0\0\x9c\0")  # AES128-GCM-SHA256
        chain = b"\x0b" + sized(sized(sized(self._certificate)))
        writer.write(b"\x16\3\3" + sized(hello + chain + b"\x0e" + sized(b""), 2))
        self.asked.append({b"\x15": "alert", b"\x16": "handshake"}[await reader.readexactly(1)])
        writer.close()


def test_secure_renegotiation_is_not_required(search, authority):
    certificate = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    site = OldTlsServer(certificate.cert_chain_pems[0])
    try:
        search(site.url.replace("http", "https"))
    finally:
        site.close()
    assert set(site.asked) == {"handshake"}


@pytest.mark.parametrize(
    ("variable", "changed"), [("OTHER", set()), ("SSL_CERT_DIR", {pycurl.CAPATH})]
)
@pytest.mark.parametrize("file", [None, "/python/cert.pem"])
def test_the_store_that_libcurl_found_stays(monkeypatch, variable, changed, file):
    paths = ssl.get_default_verify_paths()._replace(cafile=file, capath="/python/certs")
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(os, "environ", {variable: "/python/certs"})
    assert trust_options(verifies=True).keys() & {pycurl.CAINFO, pycurl.CAPATH} == changed


class Socks5Server(Server):
    """Notes the name or address that it is asked for, and connects to that port on loopback."""

    async def _serve(self, reader, writer):
        async def relay(source, sink):
            while data := await source.read(65536):
                sink.write(data)
            sink.close()

        self._tasks.add(asyncio.current_task())
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\5\0")
        request = await reader.read(300)
        is_name = request[3] == 3
        self.asked.append(request[5:-2].decode() if is_name else socket.inet_ntoa(request[4:8]))
        onward = await asyncio.open_connection("127.0.0.1", int.from_bytes(request[-2:]))
        writer.write(b"\5\0\0\1" + bytes(6))
        await asyncio.gather(relay(reader, onward[1]), relay(onward[0], writer))


@pytest.mark.parametrize(
    ("scheme", "asked"), [("socks5", "127.0.0.1"), ("socks5h", "www.127-0-0-1.test")]
)
def test_a_socks_proxy(serve, search, authority, scheme, asked):
    site, proxy = serve({"/": "word"}, tls=context_for(authority)), Socks5Server()
    try:
        result = search(site.named("www"), all_proxy=proxy.url.replace("http", scheme))
    finally:
        proxy.close()
    assert (result.status, proxy.asked) == (0, [asked])


def test_only_a_certificate_that_a_browser_rejects_makes_an_outside_link_broken(
    serve, crawl, authority, tmp_path
):
    def served(certificate, *, with_chain=True):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        chain = certificate.cert_chain_pems[: None if with_chain else 1]
        pem = tmp_path / "server.pem"
        pem.write_bytes(b"".join(each.bytes() for each in [certificate.private_key_pem, *chain]))
        context.load_cert_chain(pem)
        return serve({"/": "x"}, tls=context).url + "/"

    expired = datetime(2020, 1, 1, tzinfo=UTC)
    by_intermediate = authority.create_child_ca().issue_cert("127.0.0.1")
    expected = {
        served(by_intermediate, with_chain=False): "unsure",
        served(authority.issue_cert("other.test")): "broken",
        served(authority.issue_cert("127.0.0.1", not_after=expired)): "broken",
    }
    site = serve({"/": page(*expected, served(by_intermediate))})
    assert (
        findings(crawl("linkcheck", site.url, env={"SSL_CERT_FILE": tmp_path / "ca.pem"}))
        == expected
    )
