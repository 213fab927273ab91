// The worker of one local server.
import instantiate from "./generated/local.js";
import { LocalEngine } from "./local-engine.js";
import { serve } from "./worker-serve.js";

serve(instantiate, new LocalEngine());
