import { CHROMIUM } from "../support/browsers";
import { PLAIN, VITE } from "./projects";
import { consumerSuite } from "./suite";

for (const project of [PLAIN, VITE]) consumerSuite(project, CHROMIUM);
