// Drives the built server with clients that this project did not write.
// Usage: node main.js [BINARY]
import { checkConformance } from "./conformance.js";
import { checkInspector } from "./inspector.js";
import { checkOAuth } from "./oauth.js";
import { finish } from "./report.js";
import { checkSDK } from "./sdk.js";

await checkSDK();
await checkOAuth();
await checkInspector();
await checkConformance();
finish();
