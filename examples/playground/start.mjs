// `make playground`: a real server and the page, until Ctrl-C.
import { startServer } from "../start-server.mjs";
import { servePage } from "./serve.mjs";

const interrupted = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
});

const server = await startServer();
try {
  const page = await servePage(server.url);
  console.log(`\nThe playground is at ${page.url}\nIts server is at ${server.url}. Press Ctrl-C to stop both.`);
  await interrupted;
  await page.stop();
} finally {
  await server.stop();
}
