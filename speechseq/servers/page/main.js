import "./files/intake.js";
import { restore } from "./kept/library.js";
import "./live/live.js";
import { connect } from "./server.js";
import "./sheet/sheet.js";

restore();
connect().catch(() => {}); // whatever needs the server says so when it is tried
