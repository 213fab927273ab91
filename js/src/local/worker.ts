// The worker of one local server.
import instantiate from "../generated/local.js";
import { serve } from "../runtime/worker-serve.js";
import { LocalEngine } from "./engine.js";

serve(instantiate, new LocalEngine());
