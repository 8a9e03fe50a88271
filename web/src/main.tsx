import { render } from "preact";
import "./styles/index.css";
import { App } from "./App";
import { followLinks } from "./routes";
import { startSession } from "./state/session";

followLinks();
startSession();
render(<App />, document.body);
