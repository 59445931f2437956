"""Limits, and who may use the proxy."""

import ssl
from contextlib import ExitStack, closing

import pytest
import trustme

from tests.support import mail
from tests.support.processes import eventually
from tests.support.smtp import Sink

LINE = b"x" * 998 + b"\r\n"


def test_size_is_refused_early_if_declared_and_otherwise_at_the_dot(site, sink):
    site.configure(max_message_size="100KB")
    with site.serve().connect() as client:
        assert "SIZE 102400" in client.extensions
        assert client.say("MAIL FROM:<a@example.net> SIZE=102401").startswith("552")
        assert "102400 bytes" in client.send(b"x" * 5_000_000 + b"\r\n")
        client.socket.sendall(b"MAIL FROM:<a@example.net>\r\nRCPT TO:<b@example.org>\r\nDATA\r\n")
        assert [client.reply()[:3] for _ in range(3)] == ["250", "250", "354"]
        assert client.finish(LINE * 103).startswith("552")
        assert client.send(LINE * 102).startswith("250")
    assert len(sink.deliveries) == 1


def test_recipients_connections_and_long_commands(site):
    site.configure(max_recipients=2, max_connections=2)
    daemon = site.serve()
    with daemon.connect() as one, daemon.connect() as two, daemon.connect() as three:
        assert three.greeting.startswith("421")
        assert one.begin(["a@example.org", "b@example.org", "c@example.org"]).startswith("452")
        assert two.say("NOOP " + "x" * 20_000).startswith("500 5.5.2 Command line too long")
    assert daemon.metric("refusals_total") == 2


def test_past_the_bytes_in_flight_large_mail_is_deferred_and_small_mail_goes_on(site, sink):
    site.configure(max_message_size="3MB", max_in_flight="3MB")
    daemon = site.serve()
    with daemon.connect() as slow:
        slow.begin()
        slow.socket.sendall(LINE * 3000)
        eventually(lambda: daemon.metric("in_flight_bytes") == 3_000_000)
        assert daemon.send(LINE * 1000).startswith("451")
        assert daemon.send(mail.ham(100)).startswith("250")
        assert slow.finish(b"").startswith("250")
    assert daemon.send(LINE * 1000).startswith("250")
    eventually(lambda: daemon.metric("in_flight_bytes") == 0)


def test_many_connections_at_once_are_all_served(daemon, sink):
    with ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect()) for _ in range(200)]
        assert all(client.begin().startswith("354") for client in clients)
        assert all(client.finish(mail.ham(100)).startswith("250") for client in clients)
    assert len(sink.deliveries) == 200


@pytest.mark.parametrize("door", ["listen", "spamd_listen", "milter_listen"])
def test_listening_beyond_loopback_needs_a_list(new_site, door):
    # The check comes before any socket is opened.
    new_site.configure(**{door: "192.0.2.1:25"})
    assert '"clients"' in new_site.run("serve", status=2).err


def test_strangers_may_mail_only_our_domains(site, sink):
    site.configure(proxy_peers=["127.0.0.2"], domains=["example.org"], clients=["198.51.100.0/24"])
    daemon = site.serve()

    def through_balancer(header):
        return daemon.connect(source="127.0.0.2", preamble=header)

    stranger = b"PROXY TCP4 192.0.2.7 127.0.0.1 5000 25\r\n"
    for header in stranger, b"PROXY UNKNOWN\r\n":
        with through_balancer(header) as client:
            assert "XFORWARD" not in client.extensions
            client.say("MAIL FROM:<a@example.net>")
            for address in (
                "b@else.example",
                "b%else.example@example.org",
                "else!b@example.org",
                '"b@else.example"@example.org',
                "@example.org:b@else.example",
            ):
                assert client.say(f"RCPT TO:<{address}>").startswith("554")
    with through_balancer(stranger) as client:
        assert client.send(mail.ham(100), "Alice@Example.ORG").startswith("250")
    assert b"([192.0.2.7])" in sink.deliveries[0].raw
    assert sink.deliveries[0].commands[0] == b"XFORWARD ADDR=192.0.2.7 HELO=client.example"

    version_2 = b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes([198, 51, 100, 9, 127, 0, 0, 1, 19, 136, 0, 25])
    with through_balancer(version_2) as client:
        assert client.send(mail.ham(100), "b@else.example").startswith("250")
    with through_balancer(b"EHLO no.header\r\n") as client:
        assert client.greeting.startswith("421")
    with daemon.connect() as client:
        assert client.say(stranger.strip()).startswith("500")


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return authority


def test_starttls_in_drops_what_was_sent_in_the_clear(site, sink, authority, tmp_path):
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    site.configure(tls_cert=tmp_path / "tls.pem")
    context, large = ssl.create_default_context(cafile=tmp_path / "ca.pem"), mail.ham(100) + LINE * 3000
    with site.serve().connect() as client:
        assert client.say("STARTTLS\r\nRSET").startswith("220")
        client.socket = context.wrap_socket(client.socket, server_hostname="localhost")
        client.file = client.socket.makefile("rb")
        assert client.say("MAIL FROM:<a@example.net>").startswith("503")
        assert "STARTTLS" not in client.say("EHLO again")
        assert client.send(large).startswith("250")
    assert b"with ESMTPS" in sink.deliveries[0].raw and mail.unstamped(sink.deliveries[0].raw) == large


@pytest.mark.parametrize(
    ("name", "trusted", "reply"),
    [
        ("127.0.0.1", True, "250"),
        ("other.example", True, "451"),
        ("127.0.0.1", False, "451"),
        (None, True, "451"),
    ],
)
def test_starttls_out_verifies_the_certificate(site, authority, tmp_path, name, trusted, reply):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if name else None
    if name:
        authority.issue_cert(name).configure_cert(context)
    with closing(Sink(tls=context)) as sink:
        site.configure(
            relay=sink.address, relay_tls="verify", relay_ca=tmp_path / "ca.pem" if trusted else None
        )
        assert site.serve().send(mail.ham(100) + LINE * 3000)[:3] == reply
        assert len(sink.deliveries) == (reply == "250")
