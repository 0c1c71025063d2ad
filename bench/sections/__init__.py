"""Every section, in the order in which they run and are printed."""
from bench.sections import (awaits, calls, collect_linux, cost, diagnose, dotnet_build, footprint, leaks,
                            native_leaks, page, profiles, quality, replay, scaling, spans, stress, triage)

SECTIONS = {section.name: section
            for module in (cost, quality, profiles, triage, awaits, spans, leaks, native_leaks, calls, footprint, stress,
                           dotnet_build, scaling, replay, diagnose, page, collect_linux)
            for section in module.SECTIONS}
