// landau: kinetic Landau damping for fluid plasma codes. The C++17 interface.
#ifndef LANDAU_HPP
#define LANDAU_HPP

#include "landau/cuda.hpp"
#include "landau/heat_flux.hpp"
#include "landau/model.hpp"

#endif
