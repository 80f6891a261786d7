# Builds the CUDA kernels and links the CUDA runtime statically, so that the program starts without a driver.

CUDA_HOME ?= $(abspath $(dir $(realpath $(NVCC)))..)
# An older toolkit does not know the newest GPUs; they run the PTX.
KNOWN_ARCHS = $(filter $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code)),$(CUDA_ARCHS))
GENCODE = $(foreach arch,$(KNOWN_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(firstword $(CUDA_ARCHS)),code=compute_$(firstword $(CUDA_ARCHS))
NVCCFLAGS ?= -O3
CUDA_COMPILE = $(NVCC) -std=c++17 $(INCLUDES) $(NVCCFLAGS) $(GENCODE) -fmad=false -Xfatbin -compress-all -MMD -MP \
	$(addprefix -Xcompiler ,$(WARNINGS) -fno-exceptions -fno-threadsafe-statics) $(if $(WERROR),-Werror all-warnings)

INCLUDES += $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_HOME)/include)) -DGPUIMG_NVTX
LIBS += -L$(CUDA_HOME)/lib64 -lcudart_static -ldl -lrt

$(BUILD)/%.cu.o: %.cu $(BUILD)/settings
	@mkdir -p $(@D)
	$(CUDA_COMPILE) -c $< -o $@
