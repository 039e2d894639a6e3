// Tells the libraries where their data files are, in an unpacked package too, wherever it lies.
#pragma once

// Sets environment variables, so call it before any thread starts.
void vw_prepare_environment(void);
