"""Who gets in, as whom, and for how long."""

import time
from contextlib import closing

import pytest
import trustme

from filterd.app import ADMINISTRATOR
from filterd.app.access import attempts, sessions
from filterd.app.access.sessions import Kind
from filterd.config import password_hashes, values
from filterd.console.visit import SESSION
from filterd.errors import InputError
from tests.support.console import STAFF_PASSWORD, Console, words
from tests.support.processes import eventually, free_port, listens
from tests.support.servers import PASSWORD, Dovecot

ANN = "ann@example.org"


@pytest.fixture(scope="module")
def imap(tmp_path_factory):
    """A Dovecot that takes any login with PASSWORD, in the clear, after STARTTLS, and on a port for TLS."""
    folder, authority = tmp_path_factory.mktemp("imap"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    # Only a name or an address that is plainly loopback goes without TLS, and "127.1" is not.
    authority.issue_cert("localhost", "127.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "tls.pem"
    )
    with closing(Dovecot().start()) as server:
        server.ca, server.imaps, settings = folder / "ca.pem", free_port(), server.folder / "dovecot.conf"
        is_new = "dovecot_config_version" in (text := settings.read_text())
        names = (
            ("ssl_server_cert_file = ", "ssl_server_key_file = ")
            if is_new
            else ("ssl_cert = <", "ssl_key = <")
        )
        tls = "".join(f"{name}{folder}/tls.pem\n" for name in names)
        text = text.replace("ssl = no\n", f"ssl = yes\n{tls}").replace("port = 0", f"port = {server.imaps}")
        settings.write_text(f"{text}\nauth_failure_delay = 0\nlogin_trusted_networks = 127.0.0.1\n")
        server.doveadm("reload")
        eventually(lambda: listens(server.imaps))
        yield server


@pytest.fixture
def open_console(open_engine, monkeypatch):
    # scrypt is slow on purpose, and these tests try many passwords.
    real = password_hashes.hashlib.scrypt
    monkeypatch.setattr(password_hashes.hashlib, "scrypt", lambda word, **how: real(word, **how | {"n": 2}))
    return lambda **settings: Console(open_engine(**settings).app)


def whom(console, login, password=PASSWORD):
    visitor = console.stranger("192.0.2.7")
    response = visitor.log_in(login, password)
    return (
        console.app.sessions.find(visitor.cookies[SESSION]).actor if visitor.is_in else response.status_code
    )


def test_a_login_is_the_user_that_the_aliases_make_of_it(open_console, imap):
    console = open_console(
        console_imap=f"imap://127.0.0.1:{imap.imap}", aliases={"al": ANN, "a@example.org": ANN}
    )
    for login in " Ann@Example.ORG ", "al", "a@example.org":
        assert whom(console, login).names == (ANN,)
    assert whom(console, ANN, "wrong") == whom(console, ANN, "wröng") == 403
    assert "rip=192.0.2.7" in (imap.folder / "log").read_text()


def test_a_login_that_could_be_read_as_two_people_never_reaches_the_server(open_console, imap):
    console = open_console(console_imap=f"imap://127.0.0.1:{imap.imap}")
    for login in (
        f"{ANN}*boss",
        "ann+x*boss@example.org",
        "ann+lists@example.org",
        '"ann"@example.org',
        f"<{ANN}>",
        f"@relay.example:{ANN}",
        "@example.org",
        "srs0=hash=time=example.org=ann@example.net",
        f"{ANN}\r\nx",
        "",
    ):
        assert whom(console, login) == 403, login
    assert whom(console, "bob", "") == whom(console, "bob", f"{PASSWORD}\0") == 403


def test_a_server_that_ignores_domains_lets_nobody_into_another(open_console, imap):
    console = open_console(console_imap=f"imap://127.0.0.1:{imap.imap}", console_domain="example.org")
    assert whom(console, "ann").names == whom(console, ANN).names == (ANN,)
    assert whom(console, "ann@customer.example") == 403


@pytest.mark.parametrize("url", ["imaps://localhost:{0.imaps}", "imap://127.1:{0.imap}"])
def test_the_certificate_is_verified(open_console, imap, url):
    assert whom(open_console(console_imap=url.format(imap), imap_ca=imap.ca), ANN).names == (ANN,)
    assert whom(open_console(console_imap=url.format(imap)), ANN) == 503


def test_with_the_server_down_users_are_told_and_staff_get_in(open_console):
    console = open_console(console_imap=f"imap://127.0.0.1:{free_port()}")
    console.staff("boss")
    for _ in range(attempts.FOR_LOGIN_AND_CLIENT + 1):
        assert "cannot check your password" in words(console.stranger().log_in(ANN, PASSWORD))
    assert whom(console, "boss", STAFF_PASSWORD) == ADMINISTRATOR
    assert [whom(console, "boss", "guess") for _ in range(6)] == [403] * 5 + [429]


@pytest.mark.parametrize(
    "url", ["mail.example.org", "imap://ann:secret@host", "imap://unix:/a", "imap://host/x"]
)
def test_a_wrong_server_is_explained_without_quoting_it(url):
    with pytest.raises(ValueError, match=r"^expected imaps://HOST[^@]*$"):
        values.imap_server(url)


def test_guesses_are_limited_but_a_stranger_cannot_keep_someone_out(open_console):
    console = open_console()
    console.staff("boss")
    usual = console.stranger("192.0.2.1")
    assert usual.log_in("boss").status_code == 303

    def guesses(address, count, login="boss"):
        visitor = console.stranger(address)
        return [visitor.log_in(login, "guess").status_code for _ in range(count)]

    assert guesses("2001:db8::1", 6) == [403] * 5 + [429] and guesses("2001:db8::2", 1) == [429]
    assert "Try again in 10 min" in words(console.stranger("2001:db8::1").log_in("boss"))
    assert console.stranger("192.0.2.2").log_in("boss").status_code == 303
    for number in range(3):
        assert guesses(f"203.0.113.{number}", 5) == [403] * 5
    assert console.stranger("192.0.2.3").log_in("boss").status_code == 429
    assert usual.log_in("boss").status_code == 303
    with console.app._parts.db.client() as client:
        assert all(0 < client.ttl(key) <= 600 for key in client.scan_iter("*attempts*"))


def test_a_client_is_limited_over_all_logins_and_cannot_pose_as_another(open_console, monkeypatch):
    monkeypatch.setattr(attempts, "FOR_CLIENT", 2)
    console = open_console()

    def guess(peer, forwarded, login):
        return console.stranger(peer, **{"X-Forwarded-For": forwarded}).log_in(login).status_code

    assert [guess("127.0.0.1", f"10.0.0.{n}, 192.0.2.1", f"a{n}") for n in range(3)] == [403, 403, 429]
    assert guess("127.0.0.1", "192.0.2.2", "b") == 403
    assert guess("192.0.2.1", "192.0.2.3", "c") == 429


def test_sessions_end(open_console, monkeypatch):
    console = open_console()
    app = console.app
    first, *others = (console.user(ANN) for _ in range(2))
    first.submit("/logout")
    assert not first.is_in and others[0].is_in

    desk = console.staff("desk", "example.org")
    app.logins.set_staff(ADMINISTRATOR, "desk", "another password", ["example.net"])
    assert not desk.is_in
    app.erasure.erase(ADMINISTRATOR, "@example.org")
    assert not others[0].is_in

    tokens = [app.sessions.begin(Kind.USER, ANN, 100 + number) for number in range(sessions.MOST_EACH + 1)]
    assert [bool(app.sessions.find(token)) for token in tokens] == [False] + [True] * sessions.MOST_EACH
    link, boss, later = app.sessions.new_link(ADMINISTRATOR), console.staff("boss"), time.time() + 12 * 3600
    assert boss.is_in and not app.sessions.find(link) and not app.sessions.use_link(tokens[-1])
    monkeypatch.setattr(time, "time", lambda: later)
    assert not boss.is_in and not app.sessions.use_link(link)
    app.sessions.expire()
    with app._parts.db.client() as client:
        assert not client.keys("*sessions")


def test_a_form_never_leads_out_of_the_console(open_console):
    visitor = open_console(console_url="https://mail.example.org/spam").stranger(Cookie="filterd_form=mine")
    for back in (
        "//evil.example",
        "https://evil.example",
        "/\\evil.example",
        "/../x",
        "/a\r\nX: y",
        "/a/%2e%2e",
    ):
        assert visitor.submit("/spam/language", back=back).headers["location"] == "/spam/"
    assert visitor.submit("/language", back="/mail?user=a%40b").headers["location"] == "/spam/mail?user=a%40b"
    assert visitor.get("/spam").headers["location"] == "/spam/login"


def test_staff_need_a_real_password_and_a_real_domain(open_console):
    logins = open_console().app.logins
    for login, password, domains in (
        ("sam", "short", []),
        ("s m", "long enough", []),
        ("sam", "long enough", ["*"]),
    ):
        with pytest.raises(InputError):
            logins.set_staff(ADMINISTRATOR, login, password, domains)
    assert logins.staff(ADMINISTRATOR) == {}
