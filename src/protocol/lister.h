// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the files of designs that are read at a job's start or stand in a list, with the rights of
// the job's user.
//
// That takes more than a forked child of slurmstepd may do, so it is `sfpgad --lister`. It gives up
// root only after it has been executed: otherwise the user could trace a process that is outside
// the job's cgroup.
#pragma once

#include <stop_token>
#include <string_view>

#include "model/design.h"
#include "process/process.h"
#include "util/file.h"

namespace sfpga::lister {

inline constexpr std::string_view option = "--lister";

// Gives the designs with their images, of which none has been opened.
Result<Designs> list(const Path &sfpgad, const Designs &designs, const Credentials &user,
                     const std::stop_token &stop);

// Answers list() in the child, and returns the exit code.
int serve();

}  // namespace sfpga::lister
