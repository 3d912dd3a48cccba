# Everything is installed and built under .venv: on the ROS that is sourced, or else on wheels of this distribution.
WHEELS ?= kilted

VENV := .venv
PIP := $(VENV)/bin/pip install --quiet
COLCON := VIRTUAL_ENV="$(CURDIR)/$(VENV)" PATH="$(CURDIR)/$(VENV)/bin:$$PATH" \
	python -m colcon --log-level error --log-base $(VENV)/ros/log build --merge-install --symlink-install \
	--build-base $(VENV)/ros/build --install-base $(VENV)/ros/install --cmake-force-configure \
	--cmake-args -Wno-dev --no-warn-unused-cli
REQUIREMENTS := setup.py requirements.txt tools/requirements/dev.txt
EGL := libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri
BUILT_FROM := CMakeLists.txt package.xml msg srv action config launch

.PHONY: setup demo pick pick-benchmark simulator test lint clean built

setup:
	tools/with-ros true

demo:
	tools/with-ros python tools/demo.py

pick: simulator
	tools/with-ros python -m simulation.demo $(ARGS)

pick-benchmark: simulator
	tools/with-ros python -m simulation.benchmark $(ARGS)

simulator: setup
	@$(MAKE) --silent $(VENV)/simulator.stamp
	@$(VENV)/bin/python -c 'import simulation, mujoco; mujoco.GLContext(8, 8).free()' 2>/dev/null || \
		{ echo "MuJoCo cannot draw without EGL: sudo apt install $(EGL)"; exit 1; }

$(VENV)/simulator.stamp: $(VENV)/ros.stamp tools/requirements/simulation.txt
	@echo "Installing MuJoCo into $(VENV)"
	$(PIP) -r tools/requirements/simulation.txt
	touch $@

test: lint
	tools/with-ros python -m pytest

lint: setup
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

clean:
	rm -rf $(VENV) build

# The rest is run by tools/with-ros, under a lock.
built: $(VENV)/built.stamp
	@:

ifdef ROS_DISTRO
$(VENV)/on-installed-$(ROS_DISTRO).stamp:
	python3 -m venv --clear --system-site-packages $(VENV)
	touch $@

# The system's compiled modules need the system's NumPy, so pip may only patch it.
$(VENV)/ros.stamp: $(VENV)/on-installed-$(ROS_DISTRO).stamp $(REQUIREMENTS)
	@$(VENV)/bin/python -c 'import vision_msgs' 2>/dev/null || \
		{ echo "vision_msgs is missing: sudo apt install ros-$(ROS_DISTRO)-vision-msgs"; exit 1; }
	@echo "Installing the Python packages into $(VENV), beside ROS $(ROS_DISTRO)"
	$(PIP) --editable ".[dask]" -r tools/requirements/dev.txt colcon-common-extensions \
		"numpy~=$$($(VENV)/bin/python -c 'import numpy; print(numpy.__version__)')"
	touch $@
else
COLCON := AMENT_PREFIX_PATH="$(CURDIR)/$(VENV)" CMAKE_PREFIX_PATH="$(CURDIR)/$(VENV)" $(COLCON)

$(VENV)/on-wheels-$(WHEELS).stamp:
	python3 -m venv --clear $(VENV)
	touch $@

$(VENV)/pip.stamp: $(VENV)/on-wheels-$(WHEELS).stamp $(REQUIREMENTS)
	@echo "Installing the Python packages into $(VENV)"
	$(PIP) --editable ".[dask]" -r tools/requirements/dev.txt
	touch $@

$(VENV)/wheels.stamp: $(VENV)/on-wheels-$(WHEELS).stamp tools/requirements/$(WHEELS).txt tools/complete_wheels.py
	@echo "No ROS is sourced: installing wheels of $(WHEELS)"
	$(PIP) -r tools/requirements/$(WHEELS).txt
	$(VENV)/bin/python tools/complete_wheels.py $(VENV)/ros/src
	$(COLCON) --base-paths $(VENV)/ros/src
	touch $@

$(VENV)/ros.stamp: $(VENV)/pip.stamp $(VENV)/wheels.stamp
	touch $@
endif

# Built from a folder of links: CMake refuses NumPy's headers when they lie below the source folder.
$(VENV)/built.stamp: $(VENV)/ros.stamp $(BUILT_FROM) tools/script.in $(wildcard msg/* srv/* action/*)
	@echo "Building vidrec_ros"
	mkdir -p $(VENV)/ros/vidrec_ros
	ln -sfr -t $(VENV)/ros/vidrec_ros $(BUILT_FROM) vidrec_ros test tools
	$(COLCON) --base-paths $(VENV)/ros/vidrec_ros
	touch $@
