.PHONY: demo samples

DEMO = $(BUILD)/gpuimg $(1) --verify --force -o $(BUILD)/demo/

demo: all
	$(call DEMO,blur -k 9 samples/photo.png)
	$(call DEMO,gradient samples/photo.png)
	$(call DEMO,grayscale samples/photo.png)
	$(call DEMO,unshade + threshold samples/page.png)
	$(call DEMO,median + threshold samples/cells.png)
	$(BUILD)/gpuimg info $(BUILD)/demo/
	$(BUILD)/gpuimg gradient --bench samples/photo.png

$(BUILD)/samples/draw: $(BUILD)/samples/draw.c.o
	$(LINK)

# Draws the samples and the README's picture again.
samples: all $(BUILD)/samples/draw
	PATH=$(abspath $(BUILD)):$$PATH samples/redraw.sh $(BUILD)/samples/draw
