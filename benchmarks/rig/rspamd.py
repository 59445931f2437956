"""Rspamd with only its Bayes classifier, which is its fastest form. Needs Debian's rspamd, and root.

It reads no file of the system's configuration, so it has no rules, maps or lookups, and stays on loopback.
"""

import shutil
import subprocess

from tests.support.processes import children, eventually, free_port, listens
from tests.support.servers import open_folder

WORKERS = 2


class Rspamd:
    def __init__(self, redis):
        self.folder = folder = open_folder()
        shutil.chown(folder, "_rspamd", "_rspamd")
        self.scan, self.learn, self.milter = ports = free_port(), free_port(), free_port()
        store = f'servers = "127.0.0.1:{redis.port}";'
        (folder / "conf").write_text(f"""
logging {{ type = file; level = error; filename = "{folder}/log"; }}
options {{
  filters = ""; disable_monitoring = true; allow_raw_input = true; words_decay = 600;
  pidfile = "{folder}/pid"; tempdir = "{folder}"; hs_cache_dir = "{folder}";
  url_tld = "/usr/share/publicsuffix/effective_tld_names.dat";
  classify_headers = ["User-Agent", "X-Mailer", "Content-Type", "X-MimeOLE"];
  dns {{ nameserver = ["127.0.0.1:{free_port()}"]; }}
}}
worker "normal" {{ count = {WORKERS}; bind_socket = "127.0.0.1:{self.scan}"; }}
worker "controller" {{ count = 1; bind_socket = "127.0.0.1:{self.learn}"; secure_ip = "127.0.0.1"; }}
worker "rspamd_proxy" {{
  count = {WORKERS}; bind_socket = "127.0.0.1:{self.milter}"; milter = yes;
  upstream "local" {{ self_scan = yes; default = yes; }}
}}
redis {{ {store} }}
classifier "bayes" {{
  backend = redis; {store} new_schema = true; min_learns = 1; min_tokens = 11;
  cache {{ }}
  tokenizer {{ name = osb; }}
  statfile {{ symbol = BAYES_SPAM; spam = true; }}
  statfile {{ symbol = BAYES_HAM; spam = false; }}
}}
group "statistics" {{ symbols {{ BAYES_HAM {{ weight = -3.0; }} BAYES_SPAM {{ weight = 5.1; }} }} }}
actions {{ add_header = 6; reject = 15; }}
""")
        command = ["rspamd", "-f", "-u", "_rspamd", "-g", "_rspamd", "-c", folder / "conf"]
        command += f"--var=DBDIR={folder}", f"--var=RUNDIR={folder}"
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: all(map(listens, ports)), 90)

    @property
    def pids(self):
        return [self.process.pid, *children(self.process.pid)]

    def close(self):
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.folder)
