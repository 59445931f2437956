from contextlib import closing

import pytest

from tests.support.host import Host
from tests.support.mail_site import MailSite


@pytest.fixture
def mail_site(trained_state):
    """A whole site with a trained filterd installed. Nothing runs until `start`."""
    with closing(Host()) as host, closing(MailSite(host)) as site:
        site.install_filterd(trained_state / "state")
        yield site
