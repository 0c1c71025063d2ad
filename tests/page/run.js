// usage: BROWSER=chromium|firefox REC_TRACE=PROGRAM node run.js, in the folder that tests/e2e/page.bats fills.
'use strict';
require('./graph');
require('./views');
require('./figures');
require('./looks');
require('./safety');
