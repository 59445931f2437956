"""The style sheet and the icon."""

from importlib.resources import files

from starlette.responses import Response

from filterd.console.visit import Visit

TYPES = {"console.css": "text/css", "icon.svg": "image/svg+xml"}


def file(visit: Visit) -> Response:
    if (name := visit.path_part("name")) not in TYPES:
        return visit.problem(404, "missing")
    content = files("filterd.console").joinpath("static", name).read_bytes()
    return Response(content, headers={"Cache-Control": "max-age=600"}, media_type=TYPES[name])
