import { render } from "preact";
import "./styles/index.css";
import { App } from "./App";
import { followLinks } from "./routes";
import { startSession } from "./state/session";
import { keepFocus } from "./ui/focus";

followLinks();
keepFocus();
startSession();
render(<App />, document.body);
