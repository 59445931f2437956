"""What the benchmarks are built from: a load generator, a sink, Rspamd, and process accounting."""
