"""Each role's main jobs in Chromium, through nginx, on a daemon between a real Postfix and Dovecot."""

import email
import email.policy
import re
import tomllib

from playwright.sync_api import expect

from tests.pipelines.conftest import mail_site  # noqa: F401
from tests.pipelines.test_arrangements import connect
from tests.support import mail, manual
from tests.support.browser import chromium
from tests.support.console import STAFF_PASSWORD
from tests.support.mail_site import ALICE, BOB, OUTSIDER
from tests.support.processes import eventually
from tests.support.servers import PASSWORD

PAGE, URL = "console.md", "https://mail.example.org/filterd"
PHONE = {"viewport": {"width": 360, "height": 740}}
HOSTILE = "<img src=//evil.example/a onerror=alert(1)><script>alert(2)</script>"
NGINX = """
pid /run/nginx.pid;
events {{}}
http {{
    access_log /var/log/web.log;
    server {{
        listen 127.0.0.1:443 ssl;
        ssl_certificate /run/site/cert.pem;
        ssl_certificate_key /run/site/key.pem;
        {}
    }}
}}
"""


def message(subject, like, author="offers@shop.example", more=""):
    """With the words of `like`, so that it gets the same verdict."""
    raw = re.sub(rb"Subject: .*", f"Subject: {subject}\r".encode(), like + more.encode())
    return re.sub(rb"From: .*", f"From: {author}\r".encode(), raw)


def worst(subject, number, **more):
    return message(subject, mail.spam(number) + mail.GTUBE.partition(b"\r\n\r\n")[2], **more)


def subjects(copies):
    return {mail.headers(copy)["Subject"] for copy in copies}


def set_up(site):
    connect(site, "milter")
    site.follow("held-mail.md", "Behind the milter")
    [(_, settings), (_, location)] = manual.blocks(PAGE, "Behind nginx")
    site.configure(**tomllib.loads(settings), hold_at=500, domains=["example.org"])
    site.host.write("/run/nginx.conf", NGINX.format(location))
    site.run("nginx -c /run/nginx.conf >/dev/null 2>&1")
    [(_, commands)] = manual.blocks(PAGE, "Staff logins")
    for command in commands.splitlines():
        site.run(command, stdin=STAFF_PASSWORD.encode())

    page = f"Content-Type: text/html\r\n\r\n<p>Dear friend &lt;b&gt;bold&lt;/b&gt; {HOSTILE}".encode()
    hostile = (
        f'From: "{HOSTILE}" <x@bad.example>\r\nSubject: {HOSTILE}\r\n'.encode() + page + mail.GTUBE[-70:]
    )
    for raw, to in (
        (message("Lunch on Friday", mail.ham(100), "carol@friend.example"), ALICE),
        (message("Cheap watches", mail.spam(100)), ALICE),
        (worst("Your invoice", 101, author="billing@supplier.example"), ALICE),
        (worst("Your parcel", 102, author="track@courier.example"), ALICE),
        (hostile, ALICE),
        (worst("Tickets for Bob", 103, more="confidential\r\n"), BOB),
    ):
        assert site.receive(raw, to).startswith("250")
    site.wait_for("Junk")
    eventually(lambda: len(site.json("history")) == 6)


def log_in(page, login, password):
    """By keyboard alone."""
    page.goto(URL)
    expect(page.locator("[name=login]")).to_be_focused()
    page.keyboard.type(login)
    page.keyboard.press("Tab")
    page.keyboard.type(password)
    page.keyboard.press("Enter")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def go(page, name):
    press(page, name, "link")


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "it scrolls sideways"


def test_each_role_does_its_jobs(mail_site):  # noqa: F811
    site = mail_site.start()
    set_up(site)
    with chromium(site.host) as new_page:
        a_user(site, new_page(**PHONE))
        a_reader_of_the_digest(site, new_page(locale="zh-CN", **PHONE))
        the_help_desk(site, new_page())
        an_administrator(site, new_page())

    logs = site.log("filterd") + site.host.path("/var/log/web.log").read_text()
    assert not re.search(f"/link/|/enter/|{PASSWORD}|{STAFF_PASSWORD}|unexpected failure", logs)
    # Behind the proxy, a client is still itself, whatever it claims.
    curl = f"curl -sk --interface {OUTSIDER} -b /run/jar -c /run/jar https://127.0.0.1/filterd/login"
    token = re.search(r'name="token" value="(\w+)"', site.run(curl))[1]
    site.run(f"{curl} -H 'X-Forwarded-For: 203.0.113.9' -d token={token} -d 'login=a*b' -d password=guess")
    assert f"console login refused client={OUTSIDER}\n" in site.log("filterd")


def a_user(site, page):
    log_in(page, ALICE.title(), PASSWORD)
    sees(page, "Messages held for you: 3")
    assert "Tickets for Bob" not in page.content()
    cookies = page.context.cookies()
    assert {(one["path"], one["secure"], one["httpOnly"]) for one in cookies} == {("/filterd", True, True)}

    go(page, "Cheap watches")
    sees(page, "more like the site's spam")
    press(page, "This is not spam")
    sees(page, "Reported as not spam")
    assert site.lessons() == [(ALICE, "ham")]
    assert 'filterd_feedback_total{result="learned"} 1' in site.run("curl -s 127.0.0.1:10028/metrics")
    go(page, "Reports")
    sees(page, "Cheap watches")
    go(page, "Undo")
    press(page, "Take back")
    sees(page, "No reports")

    go(page, "Recent mail")
    go(page, "Lunch on Friday")
    press(page, "Block")
    sees(page, "The sender is now blocked")
    go(page, "Senders")
    assert [(one["sender"], one["kind"]) for one in site.json("lists")] == [("carol@friend.example", "block")]
    press(page, "Remove")
    sees(page, "No sender is listed")

    go(page, "Held mail")
    go(page, HOSTILE)
    sees(page, "Dear friend <b>bold</b>")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    assert page.locator("main :is(img, script)").count() == 0
    go(page, "Delete")
    press(page, "Delete")
    go(page, "Your invoice")
    press(page, "Release and always allow")
    sees(page, "its sender is now allowed")
    assert subjects(site.wait_for("INBOX", 2)) == {"Lunch on Friday", "Your invoice"}

    press(page, "Log out")
    sees(page, "You have logged out")
    page.context.add_cookies(cookies)
    page.goto(f"{URL}/held")
    sees(page, "Your session has ended")


def a_reader_of_the_digest(site, page):
    site.run("filterd digest")
    [digest] = (copy for copy in site.wait_for("INBOX", 3) if b"was held" in copy)
    text = email.message_from_bytes(digest, policy=email.policy.default).get_body("plain").get_content()
    one, every = re.findall(r"https://\S+", text)
    page.goto(every)
    sees(page, "Your parcel")
    page.goto(one)
    sees(page, "它含有垃圾邮件过滤器的测试字符串")
    assert len(site.messages("INBOX")) == 3
    press(page, "English")
    press(page, "Release")
    sees(page, "on its way")
    assert "Your parcel" in subjects(site.wait_for("INBOX", 4))


def the_help_desk(site, page):
    log_in(page, "dana", STAFF_PASSWORD)
    page.get_by_label("Person").fill(BOB)
    page.get_by_label("Sender").fill("shop.example")
    page.get_by_label("Subject").fill("TICKETS")
    page.get_by_label("Since").fill("2020-01-01T09:00")
    press(page, "Search")
    expect(page.locator(".rows > li")).to_have_count(1)
    go(page, "Tickets for Bob")
    go(page, "Look at it first")
    sees(page, "The help desk cannot read the body")
    assert not re.search("confidential|in the text", page.content())
    press(page, "Release")
    sees(page, "on its way")
    assert "Tickets for Bob" in subjects(site.wait_for("INBOX", 2, BOB))  # He has had a digest too.

    site.run("filterd password dana --remove")
    go(page, "Recent mail")
    sees(page, "Your session has ended")


def an_administrator(site, page):
    [(_, command)] = manual.blocks(PAGE, "Log in for the first time")
    page.goto(link := site.run(command).strip())
    press(page, "Log in")
    sees(page, "ready; workers: 1")
    sees(page, "trained on")
    assert page.locator(".chart rect.stopped").count() >= 2

    press(page, "Pause the filter")
    sees(page, "The filter is paused")
    assert site.json("status")[0]["paused"]
    press(page, "Resume")
    sees(page, "working again")

    go(page, "Explain")
    page.get_by_label("The message's source").fill(mail.spam(110).decode())
    press(page, "Explain")
    sees(page, "What counted most")
    sees(page, "Marked as spam")

    go(page, "Lessons")
    sees(page, BOB)
    go(page, "By import")
    sees(page, "Not spam 60 · Spam 60")
    go(page, "Undo")
    sees(page, "In all120")
    assert len(site.json("lessons", "--source", "administrator")) == 120
    press(page, "Take back")
    sees(page, "Undone")
    assert site.json("lessons", "--source", "administrator") == []

    go(page, "Log")
    for text in "Took back lessons 120", "Paused the filter", "Removed a staff login dana", f"For {BOB}":
        sees(page, text)
    go(page, "Users")
    sees(page, "Link in a digest")
    page.goto(link)
    sees(page, "This link no longer works")
