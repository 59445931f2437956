"""The console as a process of `filterd serve`."""

import os
import re
import signal
import urllib.request

from tests.support import mail
from tests.support.processes import eventually, is_running
from tests.support.servers import DEPLOY

fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def test_mail_flows_while_it_hangs_and_it_is_replaced_when_it_dies(site):
    daemon = site.serve("--console-listen", "127.0.0.1:0")
    login = f"http://127.0.0.1:{daemon.ports['console']}/login"
    assert b"Only staff can log in" in fetch(login).read()
    _, console = daemon.workers
    os.kill(console, signal.SIGSTOP)
    assert daemon.send(mail.ham(100)).startswith("250")
    os.kill(console, signal.SIGKILL)
    eventually(lambda: "the console ended" in daemon.log)
    assert fetch(login).status == 200 and daemon.metric("worker_restarts_total") == 0
    processes = daemon.workers
    assert daemon.stop() == 0 and not any(map(is_running, processes))


def test_it_takes_no_password_in_the_clear_from_a_network(new_site):
    assert "unencrypted" in new_site.run("serve", "--console-listen", "0.0.0.0:0", status=2).err


def test_the_commands_for_logins(new_site):
    assert "console_listen" in new_site.run("console", status=2).err
    new_site.run("password", "Dana", "--help-desk", "example.org", "@example.net", stdin=b"long enough\n")
    assert re.search(r"dana +help desk +@example.org @example.net", new_site.run("password", "--list").out)
    assert "no staff login" in new_site.run("password", "sam", "--remove", status=2).err


def test_the_quickstart_prints_a_link_that_is_not_in_the_log(new_site, capfd, tmp_path):
    line = (DEPLOY / "quickstart").read_text().splitlines()[-1]
    arguments = line.replace(":10030", ":0").replace(":Maildir", f":{tmp_path}/Maildir").split()[3:-1]
    daemon = new_site.serve(*arguments)
    link = eventually(lambda: re.search(r"http://\S+/enter/(\S+)", capfd.readouterr().out))
    assert b"works only once" in fetch(link[0]).read() and link[1] not in daemon.log
