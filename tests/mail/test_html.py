import pytest

from filterd.mail import html

LARGE = "<p>" + " " * 40_000 + "</p>" + "<br>" * 100


@pytest.mark.parametrize("padding", ["", LARGE], ids=["small", "large"])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("vi<b>ag</b><!-- x -->r<font color=red>a</font>", "viagra"),
        ("<table><tr><TD>one<td>two</table>three<BR/>four<p>five", "one two three four five"),
        ("<style>p {color: red}</style><script>if (a<b) x()</script>a&amp;b", "a&b"),
        ("<a title=\"a > b\" href=/x?a=b checked\nid = 'c'>link</a>", "link"),
        ('vi<span style="display:none">xx</span>agra<p hidden>no</p>', "viagra"),
    ],
)
def test_the_text_is_what_a_reader_sees(source, words, padding):
    assert html.render(source + padding).visible.split() == words.split()


def test_hidden_text_is_kept_apart_and_read_once():
    page = html.render('<div hidden style="display:none">a <p hidden>b</p></div>c')
    assert (page.visible.split(), sorted(page.hidden.split())) == (["c"], ["a", "b"])


def test_what_only_some_programs_show_is_kept_with_the_hidden_text():
    page = html.render(
        '<style>p::before{content:"one"}</style><p><img alt=two><input value=three><!--[if mso]>four<![endif]-->'
    )
    assert (page.visible.split(), set(page.hidden.split())) == ([], {"one", "two", "three", "four"})


def test_a_page_of_many_stretches_reads_as_one():
    row = '<tr><td style="color:#fff">a<b style="color:#000">{}</b><td><!-- <p> -->c<i title="<p>">d</i>'
    page = html.render("<table>" + "".join(map(row.format, range(3000))) + "</table>end")
    assert "".join(page.visible.split()) == "".join(f"{number}cd" for number in range(3000)) + "end"
    assert "".join(page.hidden.split()) == "a" * 3000
