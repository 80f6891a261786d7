# make            builds $(BUILD)/gpuimg
# make deps       installs what the build and the tests need, on Debian or Ubuntu
# make demo       runs gpuimg on samples/
# make test       runs the tests; those that need a GPU skip without one, and fail under test-gpu
# make fuzz       fuzzes the decoders; make bench times the GPU's kernels beside NPP
# make install    installs under $(DESTDIR)$(PREFIX); make deb and make dist pack that in $(BUILD)/

VERSION := 0.2.0
BUILD ?= build
PREFIX ?= /usr/local

# GPU is cuda, none, or emulated: the CUDA kernels compiled for the host, to test them without a GPU.
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
GPU ?= $(if $(NVCC),cuda,none)

# Every core is used unless -j says otherwise, or the goals must be made one after another, as in `make clean all`.
ifeq ($(MAKELEVEL)$(word 2,$(filter-out deps,$(MAKECMDGOALS))),0)
MAKEFLAGS += -j$(shell nproc)
endif
# V=1 shows the compilers' command lines.
QUIET := $(if $(V),,@)

CFLAGS ?= -O3 -g
# SANITIZE=address,undefined or SANITIZE=thread instruments the build; WERROR=1 makes warnings errors.
INSTRUMENT := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
INCLUDES := -I. -Isrc -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DGPUIMG_VERSION='"$(VERSION)"'
# Contraction would make floating-point results differ between back ends, and char is unsigned by default on aarch64.
HOST_FLAGS = $(INCLUDES) $(WARNINGS) -ffp-contract=off -fsigned-char -fno-math-errno -fno-trapping-math -pthread \
	$(INSTRUMENT)
COMPILE = $(QUIET)$(CC) -std=c11 $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LIBS := -lisal -ldeflate -ljpeg -ltiff -lzstd -lwebp -llcms2 -lexpat -lm

# The processor that CC compiles for. `make deps` may have yet to install the compiler.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
ISAS := base $(if $(filter x86_64,$(MACHINE)),avx2 avx512)
# GCC 12 leaves loops scalar below -O3, whatever a packager's CFLAGS say.
VECTORISE := $(if $(SANITIZE),,-O3)
ISA_FLAGS_avx2 := -march=x86-64-v3
ISA_FLAGS_avx512 := -march=x86-64-v4 -mprefer-vector-width=512

# A folder's name says how its files are built: simd/ once per instruction set, gpu/ and cuda/ only with a GPU back
# end, no_gpu/ only without.
ALL_SOURCES := $(sort $(shell find kernels src -name '*.c' -o -name '*.cu'))
in_folder = $(foreach file,$(ALL_SOURCES),$(if $(findstring /$(1)/,$(file)),$(file)))
SIMD_SOURCES := $(call in_folder,simd)
UNUSED_SOURCES := $(if $(filter none,$(GPU)),$(call in_folder,gpu) $(call in_folder,cuda),$(call in_folder,no_gpu))
SOURCES := $(filter-out $(SIMD_SOURCES) $(UNUSED_SOURCES) src/cli/main.c,$(ALL_SOURCES))
OBJECTS := $(SOURCES:%=$(BUILD)/%.o) $(foreach isa,$(ISAS),$(SIMD_SOURCES:%=$(BUILD)/%.$(isa).o))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean FORCE

ifeq ($(GPU),cuda)
include kernels/cuda/cuda.mk
else ifeq ($(GPU),emulated)
include tests/emulator/emulator.mk
endif

all: $(BUILD)/gpuimg
ifeq ($(GPU),none)
	@echo "$< runs on the CPU only$(if $(NVCC),,: nvcc was not found)"
endif

LINK = $(QUIET)$(CC) -pthread $(INSTRUMENT) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/gpuimg: $(BUILD)/src/cli/main.c.o $(BUILD)/libgpuimg.a
	$(LINK)

$(BUILD)/libgpuimg.a: $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

# Puts $(1) into the target and says $(2), unless the target holds $(1) already.
write_if_changed = echo '$(1)' | cmp -s - $@ || { echo '$(1)' >$@ && echo '$(2)'; }

# Rewritten only when the settings change, which then rebuilds everything.
SETTINGS = $(CC) $(CFLAGS) $(CPPFLAGS) $(GPU) $(SANITIZE) $(WERROR) $(VERSION)
$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@$(call write_if_changed,$(SETTINGS),compiling into $(BUILD)/; this takes a few minutes)

$(BUILD)/%.c.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

define simd_rule
$(BUILD)/%.c.$(1).o: %.c $(BUILD)/settings
	@mkdir -p $$(@D)
	$$(COMPILE) $(VECTORISE) $(ISA_FLAGS_$(1)) -DISA=$(1) -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call simd_rule,$(isa))))

clean:
	rm -rf $(BUILD)

include samples/samples.mk tests/tests.mk $(wildcard tests/fuzz/fuzz.mk tests/bench/*.mk) packaging/packaging.mk
-include $(shell find $(BUILD) -type f -name '*.d' 2>/dev/null)
