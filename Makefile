# make: build/rec-trace.  make install, uninstall, deb, static, image, lint, format, test, unit, fuzzers.
VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin"; ls /usr/lib/linux-tools/*/bpftool 2>/dev/null; command -v bpftool))
PKG_CONFIG ?= pkg-config
# When CC is a cross-compiler, the root that holds the target's headers.
SYSROOT ?=
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong

PRODUCT_FOLDERS := $(filter-out bench% bpf build% tests% $(BUILD)%,$(sort $(patsubst %/,%,$(dir $(wildcard */*.[ch] */*/*.[ch])))))
# Name fewer folders to build and test a part alone: make unit FOLDERS="base nettrace-format"
FOLDERS ?= $(PRODUCT_FOLDERS)
PACKAGES := libbpf libtracefs libtraceevent libseccomp libdw libelf liblzma libxxhash zlib capstone jansson
SOURCES := $(filter-out cli/main.c,$(wildcard $(FOLDERS:%=%/*.c)))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/sanitized/%,$(wildcard $(FOLDERS:%=tests/unit/%/*_test.c)))
FUZZERS := $(patsubst %.c,$(BUILD)/fuzz/%,$(wildcard $(FOLDERS:%=tests/fuzz/%/*_fuzz.c)))
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/skeletons/%.skel.h,$(wildcard bpf/*.bpf.c))

# Warnings are errors with gcc 12, and in CI with any compiler. Another one's new warning must not stop a user's build.
WERROR ?= $(if $(filter 12.%,$(shell $(CC) -dumpfullversion 2>/dev/null)),-Werror)
WARNINGS := -Wall -Wextra $(WERROR) -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
C_OPTIONS := -std=gnu11 -fno-strict-aliasing -D_GNU_SOURCE -DREC_TRACE_VERSION='"$(VERSION)"' -iquote . -isystem $(BUILD)/skeletons $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
OTHER_LIBRARIES := -liberty -lresolv -pthread -lm
LIBRARIES := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(OTHER_LIBRARIES)
LIBBPF_VERSION := $(shell $(PKG_CONFIG) --modversion libbpf)
ifneq ($(filter 0.5.%,$(LIBBPF_VERSION)),)
OLD_BPF_HEADER := -include bpf/old_libbpf.h
OLD_LIBBPF := -Wl,--wrap=btf__parse,--wrap=btf__load_vmlinux_btf,--wrap=bpf_object__load_skeleton
LIBRARIES := $(OLD_LIBBPF) $(patsubst -lbpf,-l:libbpf.a,$(LIBRARIES))
$(BUILD)/%.o: C_OPTIONS += $(if $(filter linux/% process/%,$<),-include linux/old_libbpf.h)
else ifneq ($(filter 0.%,$(LIBBPF_VERSION)),)
$(error rec-trace needs libbpf 0.5, or 1.0 or later, and this is $(LIBBPF_VERSION). The program from `make static` on another machine runs here)
endif
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_THREADS := -O1 -g -fsanitize=thread
TARGET := $(shell $(CC) -dumpmachine)
BPF_OPTIONS := -target bpf -mcpu=v3 -O2 -g -iquote . -idirafter $(SYSROOT)/usr/include/$(TARGET) -Wall -Wextra $(WERROR) $(OLD_BPF_HEADER) \
	-D__TARGET_ARCH_$(if $(filter aarch64%,$(TARGET)),arm64,x86)

.PHONY: all install uninstall deb static image test unit fuzzers lint format clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/rec-trace

# One set of rules for each flavour of the code: folder, compiler, flags.
# The dependency files name BUILD as a variable, so they hold whether it is given as a relative or an absolute path.
define flavour
$(BUILD)/$(1)/%.o: %.c
	@mkdir -p $$(@D)
	$(2) $$(C_OPTIONS) $(3) -MD -MP -MT '$$$$(BUILD)/$(1)/$$*.o' -c $$< -o $$@
$(BUILD)/$(1)/librec-trace.a: $(SOURCES:%.c=$(BUILD)/$(1)/%.o)
	@rm -f $$@
	$$(AR) rcs $$@ $$^
$(addprefix $(BUILD)/$(1)/linux/bpf_,calls.o io.o native.o programs.o relay.o symbols.o waits.o): $(SKELETONS)
$(BUILD)/$(1)/viewer/document.o: $(wildcard viewer/page.* viewer/js/*.js)
$(BUILD)/$(1)/cli/main.o: LICENSE
endef
$(eval $(call flavour,release,$(CC),$(CPPFLAGS) $(CFLAGS)))
$(eval $(call flavour,sanitized,$(CC),$(SANITIZE)))
$(eval $(call flavour,thread-sanitized,$(CC),$(SANITIZE_THREADS)))
$(eval $(call flavour,fuzz,$(CLANG),$(SANITIZE) -fsanitize=fuzzer-no-link))

$(BUILD)/skeletons/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_OPTIONS) -c $< -o $@
$(BUILD)/skeletons/%.skel.h: $(BUILD)/skeletons/%.bpf.o
	$(BPFTOOL) gen object $(@:.skel.h=.o) $<
	$(BPFTOOL) gen skeleton $(@:.skel.h=.o) name $*_bpf >$@

$(BUILD)/rec-trace: $(BUILD)/release/cli/main.o $(BUILD)/release/librec-trace.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@
# As shared libraries, GCC's two runtimes have a log each, and UBSan's ignores log_path.
$(BUILD)/sanitized/rec-trace: $(BUILD)/sanitized/cli/main.o $(BUILD)/sanitized/librec-trace.a
	$(CC) $(SANITIZE) -static-libasan -static-libubsan $^ $(LIBRARIES) -o $@
$(BUILD)/thread-sanitized/rec-trace: $(BUILD)/thread-sanitized/cli/main.o $(BUILD)/thread-sanitized/librec-trace.a
	$(CC) $(SANITIZE_THREADS) $^ $(LIBRARIES) -o $@

# The release objects, with their libraries inside. What makes glibc load shared libraries is replaced (linux/static_users.c)
# or never called (base/static_link.h). The linker warns of any other such function, and that is fatal.
STATIC_OPTIONS := -static-pie $(OLD_LIBBPF) -Wl,--strip-debug,--fatal-warnings,--wrap=getpwuid,--wrap=initgroups \
	-Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort
# Only a part of libdw that is not used here needs bzip2.
STATIC_LIBRARIES = $(filter-out -lbz2,$(shell $(PKG_CONFIG) --static --libs $(PACKAGES)))
$(BUILD)/static/rec-trace: $(BUILD)/release/cli/main.o $(BUILD)/release/librec-trace.a packaging/static-notices
	@mkdir -p $(@D)
	packaging/static-notices $(shell $(CC) -dumpfullversion) $(SYSROOT) >$(@D)/notices
	printf '#include "base/embed.h"\nEMBED(static_link_notices, "$(@D)/notices")\n' | $(CC) -iquote . -x c -c - -o $(@D)/notices.o
	$(CC) $(CFLAGS) $(LDFLAGS) $(STATIC_OPTIONS) $(filter %.o %.a,$^) $(@D)/notices.o \
		-Wl,--start-group $(STATIC_LIBRARIES) $(OTHER_LIBRARIES) -Wl,--end-group -o $@
CPU := $(firstword $(subst -, ,$(TARGET)))
OTHER_CPU := $(if $(filter aarch64,$(CPU)),x86_64,aarch64)
OTHER_BUILD := $(BUILD)/$(if $(filter aarch64,$(CPU)),amd64,arm64)
static: $(BUILD)/static/rec-trace
	cp --remove-destination $< $<-$(CPU)
	+scripts/cross-make $(OTHER_CPU) BUILD=$(OTHER_BUILD) $(OTHER_BUILD)/static/rec-trace
	cp --remove-destination $(OTHER_BUILD)/static/rec-trace $<-$(OTHER_CPU)

# cmocka passes every test a state that few of them need.
$(BUILD)/sanitized/tests/%.o: C_OPTIONS += -Wno-unused-parameter
$(BUILD)/sanitized/tests/%_test: $(BUILD)/sanitized/tests/%_test.o $(BUILD)/sanitized/librec-trace.a
	$(CC) $(SANITIZE) $^ $(LIBRARIES) -lcmocka -o $@
$(BUILD)/fuzz/tests/%_fuzz: $(BUILD)/fuzz/tests/%_fuzz.o $(BUILD)/fuzz/librec-trace.a
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@
# Programs through which the end-to-end tests reach one module.
$(BUILD)/drivers/%: $(BUILD)/sanitized/tests/drivers/%.o $(BUILD)/sanitized/librec-trace.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(LIBRARIES) -o $@
# The same without sanitizers, for an emulated CPU.
$(BUILD)/release/drivers/%: $(BUILD)/release/tests/drivers/%.o $(BUILD)/release/librec-trace.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# The benchmark's programs, built as the product is.
$(BUILD)/bench/replay: WRAP := -Wl,--wrap=pipeline_add,--wrap=clock_now_ns
$(BUILD)/bench/%: $(BUILD)/release/bench/drivers/%.o $(BUILD)/release/librec-trace.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(WRAP) $^ $(LIBRARIES) -o $@

$(BUILD)/rec-trace.1: docs/rec-trace.1.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

INSTALLED_PROGRAM = $(DESTDIR)$(PREFIX)/bin/rec-trace
INSTALLED_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man1/rec-trace.1
INSTALLED_COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/rec-trace
INSTALLED_UNIT = $(DESTDIR)$(PREFIX)/lib/systemd/system/rec-trace.service
INSTALLED_SETTINGS = $(DESTDIR)$(SYSCONFDIR)/default/rec-trace

install: $(BUILD)/rec-trace $(BUILD)/rec-trace.1
	install -D -m 755 $(BUILD)/rec-trace $(INSTALLED_PROGRAM)
	install -D -m 644 $(BUILD)/rec-trace.1 $(INSTALLED_MANUAL)
	install -D -m 644 packaging/completion.bash $(INSTALLED_COMPLETION)
	install -D -m 644 packaging/rec-trace.service.in $(INSTALLED_UNIT)
	sed -i 's|@PREFIX@|$(PREFIX)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' $(INSTALLED_UNIT)
	test -e $(INSTALLED_SETTINGS) || install -D -m 644 packaging/rec-trace.default $(INSTALLED_SETTINGS)

# Settings that were edited stay, and so do the dumps.
uninstall:
	rm -f $(INSTALLED_PROGRAM) $(INSTALLED_MANUAL) $(INSTALLED_COMPLETION) $(INSTALLED_UNIT)
	! cmp -s packaging/rec-trace.default $(INSTALLED_SETTINGS) || rm $(INSTALLED_SETTINGS)

deb: $(BUILD)/rec-trace $(BUILD)/rec-trace.1
	rm -rf $(BUILD)/deb
	$(MAKE) --old-file=$(BUILD)/rec-trace install DESTDIR=$(BUILD)/deb/debian/rec-trace PREFIX=/usr SYSCONFDIR=/etc
	packaging/build-deb $(BUILD)/deb $(VERSION) $(BUILD)

# An OCI archive. IMAGE_PROGRAMS adds programs and scripts for --on-file, such as rclone.
IMAGE ?= localhost/rec-trace:$(VERSION)
IMAGE_FILE ?= $(BUILD)/rec-trace-image.tar
IMAGE_RECORDER ?= $(BUILD)/static/rec-trace
BUSYBOX ?= /bin/busybox
image: $(IMAGE_RECORDER)
	packaging/kubernetes/build-image $(IMAGE) $(IMAGE_FILE) $< $(BUSYBOX) $(IMAGE_PROGRAMS)

unit: $(UNIT_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status
fuzzers: $(FUZZERS)
test:
	BUILD=$(BUILD) tests/run

C_FILES = $(wildcard $(PRODUCT_FOLDERS:%=%/*.[ch])) $(shell find bench bpf tests -name '*.[ch]')
SCRIPTS = $(shell grep -rlE '^\#!.*(bash|bats|/sh)' .ci packaging scripts tests) $(shell find packaging scripts tests -name '*.bash')
lint: $(addprefix tidy/,$(filter %.c,$(C_FILES)))
	clang-format --dry-run --Werror $(C_FILES)
	scripts/check-layers
	shellcheck --external-sources $(SCRIPTS)
	scripts/lint-page
	mypy --strict --cache-dir=$(BUILD)/mypy bench
tidy/bpf/%:
	clang-tidy --quiet bpf/$* -- $(BPF_OPTIONS)
tidy/%: $(SKELETONS)
	@clang-tidy --quiet $* -- $(C_OPTIONS) -Wno-unused-parameter -fno-caret-diagnostics
format:
	clang-format -i $(C_FILES)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/release $(BUILD)/sanitized $(BUILD)/thread-sanitized $(BUILD)/fuzz -name '*.d' 2>/dev/null)
