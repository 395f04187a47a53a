//===- Registration.h - Makes litefit's passes known by name --------------===//

#ifndef LITEFIT_DRIVER_REGISTRATION_H
#define LITEFIT_DRIVER_REGISTRATION_H

namespace litefit {

void registerAllPasses();

} // namespace litefit

#endif // LITEFIT_DRIVER_REGISTRATION_H
