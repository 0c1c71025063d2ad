# From the top of the checkout: make -f tests/workloads/Makefile BUILD=build [native] [dotnet] [payloads] [musl] [rust]
BUILD ?= build
HERE := tests/workloads
OUT := $(BUILD)/workloads
# No frame pointers, and no tail calls, so that every call in the source is a frame.
OPTIONS := -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -D_GNU_SOURCE -I. -Wall -Wextra -Werror -Wl,--build-id
COMMANDS := $(HERE)/commands.c $(HERE)/commands.h
NATIVE := $(wildcard $(HERE)/native/*.[ch]) $(COMMANDS)
STRIPPED := stripped debuglink minidebug

.PHONY: native dotnet payloads musl rust
.DELETE_ON_ERROR:
native: $(addprefix $(OUT)/,native native-fixed native-static mangled-cpp odd-names libfirst.so libsecond.so $(STRIPPED:%=lib%.so))
dotnet: $(OUT)/dotnet/workload.dll $(OUT)/dotnet/libbridge.so
payloads: $(OUT)/payloads/payloads.dll
musl: $(OUT)/native-musl
rust: $(OUT)/mangled-rust $(OUT)/mangled-rust-v0

$(OUT) $(OUT)/dotnet $(OUT)/payloads:
	mkdir -p $@

# native-fixed is not position-independent: two copies of it overlap in address.
$(OUT)/native-fixed: OPTIONS += -no-pie
# The linker warns about dlopen in a static program, which never calls it.
$(OUT)/native-static: OPTIONS += -static -Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort
$(OUT)/native-musl: CC := musl-gcc
$(addprefix $(OUT)/,native native-fixed native-static native-musl): $(NATIVE) | $(OUT)
	$(CC) $(OPTIONS) $(filter %.c,$^) -pthread -o $@

native: $(OUT)/waiter
$(OUT)/waiter: $(HERE)/waiter.c $(COMMANDS) | $(OUT)
	$(CC) $(OPTIONS) $(filter %.c,$^) -pthread -o $@

native: $(OUT)/io-user
$(OUT)/io-user: $(HERE)/io_user.c $(COMMANDS) | $(OUT)
	$(CC) $(OPTIONS) $(filter %.c,$^) -pthread -o $@

native: $(OUT)/leaker $(OUT)/leaker-static
musl: $(OUT)/leaker-musl
$(OUT)/leaker-static: OPTIONS += -static
$(OUT)/leaker-musl: CC := musl-gcc
$(addprefix $(OUT)/,leaker leaker-static leaker-musl): $(HERE)/leaker.c $(COMMANDS) | $(OUT)
	$(CC) $(OPTIONS) -fno-builtin -fno-ipa-icf $(filter %.c,$^) -pthread -o $@

native: $(OUT)/unwinding
$(OUT)/unwinding: $(HERE)/unwinding.c $(COMMANDS) | $(OUT)
	$(CC) $(OPTIONS) $(filter %.c,$^) -o $@

native: $(OUT)/awkward $(OUT)/libleaderless.so
$(OUT)/awkward: $(HERE)/awkward.c $(COMMANDS) | $(OUT)
	$(CC) $(OPTIONS) $(filter %.c,$^) -pthread -o $@
$(OUT)/libleaderless.so: $(HERE)/leaderless.c | $(OUT)
	$(CC) $(OPTIONS) -shared -fPIC $< -pthread -o $@

native: $(OUT)/libslowserver.so
$(OUT)/libslowserver.so: $(HERE)/slow_server.c | $(OUT)
	$(CC) $(OPTIONS) -shared -fPIC $< -o $@

# libNAME.so works in NAME_work.
PLUGIN = $(CC) $(OPTIONS) -shared -fPIC -DWORK=$(patsubst lib%.so,%,$(@F))_work $< -o $@
$(OUT)/libfirst.so $(OUT)/libsecond.so: $(HERE)/plugin.c | $(OUT)
	$(PLUGIN)
# These keep their symbols elsewhere: in an unrelated file, in a linked file, and in a compressed section.
$(STRIPPED:%=$(OUT)/lib%.so): $(OUT)/lib%.so: $(HERE)/plugin.c | $(OUT)
	$(PLUGIN)
	objcopy --only-keep-debug $@ $(OUT)/$*.symbols
	xz --keep --force $(OUT)/$*.symbols
	objcopy --strip-all $(KEEP_$*) $@
KEEP_debuglink := --add-gnu-debuglink=$(OUT)/debuglink.symbols
KEEP_minidebug := --add-section .gnu_debugdata=$(OUT)/minidebug.symbols.xz

$(OUT)/odd-names: $(HERE)/odd_names.c | $(OUT)
	$(CC) $(OPTIONS) $< -o $@
	objcopy --redefine-sym 'odd_generic=List<T>.Add(T)' --redefine-sym 'odd_markup=</script><script>alert(1)</script><!--' \
		--redefine-sym 'odd_punctuation=a;b "c" \d&amp; 7' --redefine-sym "odd_bytes=$$(printf 'e\033[2J\n\377f')" $@

$(OUT)/mangled-cpp: $(HERE)/mangled.cpp | $(OUT)
	$(CXX) $(OPTIONS) $< -o $@
$(OUT)/mangled-rust: $(HERE)/mangled.rs | $(OUT)
	MAKEFLAGS= rustc -O $< -o $@
$(OUT)/mangled-rust-v0: $(HERE)/mangled.rs | $(OUT)
	MAKEFLAGS= rustc -O -C symbol-mangling-version=v0 $< -o $@

$(OUT)/dotnet/workload.dll: $(wildcard $(HERE)/dotnet/*) | $(OUT)/dotnet
	folder=$$(tests/build-dotnet $(HERE)/dotnet) && cp --remove-destination "$$folder"/* $(@D)
$(OUT)/payloads/payloads.dll: $(wildcard $(HERE)/payloads/*) | $(OUT)/payloads
	folder=$$(tests/build-dotnet $(HERE)/payloads) && cp --remove-destination "$$folder"/* $(@D)
# As in libcoreclr.so, the code's address differs from its offset in the file.
$(OUT)/dotnet/libbridge.so: $(HERE)/bridge.c | $(OUT)/dotnet
	$(CC) $(OPTIONS) -shared -fPIC -Wl,--section-start=.text=0x40800 $< -o $@

# The programs of a Go release go into a folder of their own: make GO=/usr/bin/go GO_OUT=go-system go
GO ?= go
GO_OUT ?= go
GO_PROGRAMS := $(addprefix $(OUT)/$(GO_OUT)/go-,plain stripped cgo cgo-pie)
.PHONY: go java
go: $(GO_PROGRAMS)
$(filter %-cgo %-cgo-pie,$(GO_PROGRAMS)): $(HERE)/neighbours/with_c.go
$(GO_PROGRAMS): $(HERE)/neighbours/service.go
	CC=gcc CGO_ENABLED=$(if $(findstring cgo,$(@F)),1,0) $(GO) build $(GO_OPTIONS_$(@F)) -o $@ $^
GO_OPTIONS_go-stripped := -ldflags '-s -w'
GO_OPTIONS_go-cgo-pie := -ldflags '-s -w' -buildmode=pie

rust: $(OUT)/rust-service
$(OUT)/rust-service: $(HERE)/neighbours/service.rs | $(OUT)
	MAKEFLAGS= rustc -O $< -o $@

java: $(OUT)/Service.class
$(OUT)/Service.class: $(HERE)/neighbours/Service.java | $(OUT)
	javac -d $(OUT) $<
