# The query's benchmark and the global-code example.

build/bench/%: benches/%.cpp $(HEADERS) build/liblandau.a
	$(link-cpp)

# Rebuilds models/*.tables, after a change to the default model, the old-wave model or the tables' code.
.PHONY: tables
tables: | .tools/ready
	$(CARGO) run --release --locked --example build_tables

CHECKS += test-solar-wind
test-solar-wind: build/solar_wind.csv

build/solar_wind.csv: build/solar_wind
	$< >$@

.PHONY: solar-wind-picture
solar-wind-picture: build/solar_wind.csv | .tools/ready
	$(CARGO) run --release --locked --example draw_solar_wind $< docs/images/solar-wind.png

# The paper's network after one step of training, which takes as long to run as a trained one.
build/bench/paper-network.onnx: models/paper/single-mode.toml | $(LANDAU)
	@mkdir -p $(@D)
	sed -e 's/_runs = .*/_runs = 4/' $< >$(@:.onnx=.toml)
	$(LANDAU) train $(@:.onnx=.toml) --out $@ --stop-after 1 >/dev/null

BENCHMARKS += bench-query bench-commands
bench-query: build/bench/query build/bench/paper-network.onnx | test-tools
	build/bench/query build/bench/paper-network.onnx
	$(VENV)/python benches/runtime_speed.py models/damping.onnx build/bench/paper-network.onnx

bench-commands: $(LANDAU) test-tools
	$(VENV)/python benches/commands.py $(LANDAU)
