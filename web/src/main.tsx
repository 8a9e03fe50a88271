import { render } from "preact";
import "./styles/index.css";
import { App } from "./App";
import { followLinks } from "./routes";
import { startSession } from "./state/session";
import { ignoreSecondClicks } from "./ui/clicks";
import { keepFocus } from "./ui/focus";

ignoreSecondClicks();
followLinks();
keepFocus();
startSession();
render(<App />, document.body);
