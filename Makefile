# Shortcuts that also set up a fresh Debian 12 machine. CMake does the building.

VENV := .venv/bin
EXAMPLE := examples/fashion_mnist

.PHONY: build demo test lint format wheel packages clean
# apt takes a lock, and Ninja is parallel already.
.NOTPARALLEL:

build: packages
	@test -f build/build.ninja || cmake --preset release
	cmake --build --preset release

demo: build .venv/installed
	build/bin/litefit compile $(EXAMPLE)/model.tflite \
	    --data $(EXAMPLE)/samples.npz -o build/fashion_mnist_int8.tflite

test: build .venv/installed
	ctest --test-dir build --output-on-failure
	$(VENV)/lit --succinct --verbose test
	$(VENV)/pytest

lint: build .venv/installed
	@setup/install-packages setup/apt-lint.txt
	git ls-files '*.cpp' '*.h' | xargs clang-format-22 --dry-run --Werror
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy
	$(VENV)/python .ci/tidy.py

format: .venv/installed
	@setup/install-packages setup/apt-lint.txt
	git ls-files '*.cpp' '*.h' | xargs clang-format-22 -i
	$(VENV)/ruff format

wheel: .venv/installed
	$(VENV)/pip wheel --no-deps --wheel-dir dist .

packages:
	@setup/install-packages setup/apt-build.txt setup/apt-test.txt

.venv/installed: setup/requirements.txt setup/requirements-old-runtime.txt | packages
	test -x $(VENV)/pip || python3 -m venv .venv
	$(VENV)/pip install --quiet --disable-pip-version-check --requirement $<
	$(VENV)/pip install --quiet --disable-pip-version-check --no-deps --upgrade \
	    --target .venv/old-runtime --requirement setup/requirements-old-runtime.txt
	@touch $@

clean:
	rm -rf build build-* dist
