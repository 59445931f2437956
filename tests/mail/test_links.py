import random

from filterd.mail import links

LABELS = ["a", "Shop", "www", "1", "256", "0x7f", "0x", "-", "a-b", "xn--a", "xn--p1ai", "XN--p1ai", "ab--c"]
LABELS += ["com", "co", "uk", "ck", "blogspot", "_", "é", "\N{KELVIN SIGN}"]


def test_a_plain_name_is_read_as_the_library_would_read_it():
    """The usual port changes nothing, but only the library knows that."""
    choose = random.Random(1)
    for _ in range(5000):
        name = ".".join(choose.choices(LABELS, k=choose.randint(1, 4)))
        host = links.of_target(f"http://{name}/")
        assert host and host == links.of_target(f"http://{name}:80/"), name
