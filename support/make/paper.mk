# The solver and the paper's network, each beside its peer.

# spectrax and DeepXDE bring JAX and PyTorch, about 6 GB, so only `make bench` installs them.
PEERS := .tools/peers/bin
.tools/peers/ready: benches/requirements-peers.txt | .tools/ready
	$(VENV)/python -m venv .tools/peers
	$(PEERS)/pip install --quiet -r $<
	touch $@

BENCHMARKS += bench-solver bench-sweep bench-training bench-inference
bench-solver bench-training: bench-%: $(LANDAU) .tools/peers/ready
	LANDAU=$(abspath $(LANDAU)) $(PEERS)/python benches/$*_speed.py

bench-sweep: $(LANDAU)
	LANDAU=$(abspath $(LANDAU)) $(VENV)/python benches/sweep_speed.py

bench-inference: $(LANDAU) test-tools
	$(CARGO) build --release --locked --example predict_speed
	LANDAU=$(abspath $(LANDAU)) $(VENV)/python benches/inference_speed.py
