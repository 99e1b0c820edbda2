# `make run` and `make test` need Rust and a Docker engine, and nothing else.

.PHONY: run test test-documents test-cluster smoke bench bench-search soak lint build bootstrap tools

## Rehearse the main experiment with a stand-in for the model. It needs no key and spends nothing.
run: bootstrap build
	target/release/runner apply manifests/contextual-139.yaml --simulate --agent builtin

test: bootstrap
	cargo test --locked --workspace -- --skip documents:: --skip cluster::

## The page in a browser, and the LaTeX in print. It needs chromium, pdflatex with booktabs, and pdftotext.
test-documents: bootstrap
	cargo test --locked --workspace --test e2e documents::

## The Kubernetes back end and S3, on a real cluster that it installs, starts and takes down. It needs root on Debian 12, and micromamba.
test-cluster: bootstrap
	cargo test --locked --workspace --test e2e --no-run
	cluster/run.sh cargo test --frozen --workspace --test e2e cluster:: -- --test-threads 1

## Check the dialects against a real llama.cpp server. It needs llama-server on PATH, and Python 3.10 or later.
smoke: bootstrap
	@smoke/run.sh

bench: bootstrap
	cargo bench --locked --package runner --bench overhead

## Code search against plain BM25, on tasks mined from git directories: `make bench-search REPOS="DIR DIR"`.
bench-search:
	cargo bench --locked --package runner-search --bench ranking -- $(abspath $(REPOS))

## Quotas, kills, faults, replays and scale: about 40 minutes. `make soak ONLY="kills crowd"` runs some.
soak: bootstrap
	cargo bench --locked --package runner --bench soak -- $(ONLY)

build:
	cargo build --locked --release

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

## Make sure that the engine has the Debian image that images/base starts from.
bootstrap: tools
	@images/bootstrap.sh

tools:
	@command -v docker >/dev/null || { \
	  echo "Docker is not installed. Install Docker Engine 20.10 or later (on Debian or Ubuntu: apt-get install docker.io)." >&2; exit 2; }
	@docker version >/dev/null 2>&1 || { \
	  echo "No Docker engine answers at $${DOCKER_HOST:-its default socket}. Install Docker Engine 20.10 or later and start it," \
	       "or set DOCKER_HOST. Your user needs access to its socket." >&2; exit 2; }
	@command -v cargo >/dev/null || { echo "Rust is not installed. Install 1.95 or later with rustup." >&2; exit 2; }
