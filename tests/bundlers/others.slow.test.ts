import { CHROMIUM, FIREFOX, WEBKIT } from "../support/browsers";
import { ESBUILD_PAGE, MOVED_SERVER, NEXT, PLAIN, WEBPACK_PAGE } from "./projects";
import { consumerSuite } from "./suite";

for (const browser of [FIREFOX, WEBKIT]) consumerSuite(PLAIN, browser);
for (const project of [WEBPACK_PAGE, ESBUILD_PAGE, NEXT]) consumerSuite(project, CHROMIUM);
consumerSuite(MOVED_SERVER);
