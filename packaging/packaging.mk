.PHONY: deps install uninstall deb dist

deps:
	packaging/deps.sh

# `make -j deps test` must not compile before the compiler is there.
$(BUILD)/settings: | $(filter deps,$(MAKECMDGOALS))

SHARE = $(DESTDIR)$(PREFIX)/share
COMPLETIONS_bash = $(SHARE)/bash-completion/completions/gpuimg
COMPLETIONS_zsh = $(SHARE)/zsh/site-functions/_gpuimg
COMPLETIONS_fish = $(SHARE)/fish/vendor_completions.d/gpuimg.fish
PROGRAM = $(BUILD)/gpuimg

$(BUILD)/completions.%: $(BUILD)/gpuimg
	$< --completions $* >$@

install: all $(PROGRAM) $(addprefix $(BUILD)/completions.,bash zsh fish)
	install -D -s $(PROGRAM) "$(DESTDIR)$(PREFIX)/bin/gpuimg"
	install -D -m 644 man/gpuimg.1 "$(SHARE)/man/man1/gpuimg.1"
	install -D -m 644 $(BUILD)/completions.bash "$(COMPLETIONS_bash)"
	install -D -m 644 $(BUILD)/completions.zsh "$(COMPLETIONS_zsh)"
	install -D -m 644 $(BUILD)/completions.fish "$(COMPLETIONS_fish)"
	install -D -m 644 -t "$(SHARE)/doc/gpuimg" README.md CHANGELOG.md LICENSE
	install -D -m 644 -t "$(SHARE)/doc/gpuimg/docs" docs/*
	install -D -m 644 -t "$(SHARE)/doc/gpuimg/samples" samples/*.png

uninstall:
	rm -rf "$(DESTDIR)$(PREFIX)/bin/gpuimg" "$(SHARE)/man/man1/gpuimg.1" "$(SHARE)/doc/gpuimg" \
		"$(COMPLETIONS_bash)" "$(COMPLETIONS_zsh)" "$(COMPLETIONS_fish)"

deb: all
	rm -rf $(BUILD)/deb
	umask 022 && $(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

# An RPATH, unlike a RUNPATH, also finds the libraries that libraries load. Debian 12's libexpat.so needs glibc 2.36 for
# one function, so expat is linked in, and given that function.
$(BUILD)/gpuimg-relocatable: private LIBS := $(LIBS:-lexpat=-l:libexpat.a)
$(BUILD)/gpuimg-relocatable: $(BUILD)/src/cli/main.c.o $(BUILD)/packaging/arc4random.c.o $(BUILD)/libgpuimg.a
	$(LINK) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/gpuimg'

DIST := gpuimg-$(VERSION)-linux-$(MACHINE)
dist: all $(BUILD)/gpuimg-relocatable
	rm -rf $(BUILD)/$(DIST)
	$(MAKE) install DESTDIR=$(BUILD)/$(DIST) PREFIX= PROGRAM=$(BUILD)/gpuimg-relocatable
	packaging/bundle.sh $(BUILD)/$(DIST)
	tar -C $(BUILD) --owner=0 --group=0 -czf $(BUILD)/$(DIST).tar.gz $(DIST)
