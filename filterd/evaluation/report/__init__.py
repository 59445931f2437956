"""One self-contained HTML page. `page` and `charts` know nothing of which command fills them."""
