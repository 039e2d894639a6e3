// Lets the libraries of an unpacked package find their data files, wherever it lies.
#pragma once

// Sets environment variables, so call it before any thread starts. Outside a package it does
// nothing.
void vw_use_bundle(void);
