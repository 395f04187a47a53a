#pragma once
#include <cstdlib>
#define tune(name, def)                                                        \
  ([] {                                                                        \
    static float v = getenv(name) ? atof(getenv(name)) : (def);                \
    return v;                                                                  \
  }())
