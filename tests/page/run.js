// usage: BROWSER=chromium|firefox REC_TRACE=PROGRAM node run.js, in the folder that tests/e2e/page.bats fills.
'use strict';
require('./graph');
require('./views');
if (process.env.BROWSER === 'chromium') require('./figures'); // They take long, and sums are the same in any browser.
require('./looks');
require('./safety');
