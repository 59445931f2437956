"""The administrator's first page, with the brake."""

import math
from datetime import datetime

from starlette.responses import Response

from filterd.console import charts
from filterd.console.visit import Visit

FEWEST_DAYS, MOST_DAYS = 7, 28


def show(visit: Visit) -> Response:
    app, now = visit.app, datetime.now()
    traffic = app.history.traffic(visit.actor)
    days = min(MOST_DAYS, max(FEWEST_DAYS, math.ceil(app.config.history_age / 86400)))
    return visit.render(
        "overview",
        status=app.overview.status(visit.actor),
        held=app.held.count(visit.actor),
        hours=charts.by_hour(traffic, now),
        days=charts.by_day(traffic, now.date(), days),
        kinds=charts.KINDS,
        is_whole=traffic.is_whole,
    )


def pause(visit: Visit) -> Response:
    visit.app.maintenance.set_paused(visit.actor, True)
    visit.note("pause")
    return visit.redirect("/overview")


def resume(visit: Visit) -> Response:
    visit.app.maintenance.set_paused(visit.actor, False)
    visit.note("resume")
    return visit.redirect("/overview", "resumed")


def examine(visit: Visit) -> Response:
    visit.checkup.start()
    return visit.redirect("/overview")
