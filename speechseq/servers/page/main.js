import { $, access, checkAccess, say } from "./common.js";
import "./live.js";
import "./file.js";

$("unlock").onsubmit = (event) => {
  event.preventDefault();
  access.key = $("key").value.trim();
  checkAccess().catch((error) => say("key-status", error.message, true));
};
checkAccess().catch(() => {}); // the form for the key says enough
