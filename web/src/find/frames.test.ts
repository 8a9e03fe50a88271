import { expect, test } from "vitest";
import { framesOf } from "./frames";

test.each([
  ["2026/01/02 03:04:05 cart.go:47: no stock", ["cart.go:47"]],
  ['{"level":"error","caller":"shop/cart.go:47","msg":"no"}', ["shop/cart.go:47"]],
  ["level=ERROR source=/src/shop/cart.go:47 msg=no", ["/src/shop/cart.go:47"]],
  ["E0102 03:04:05.000 7 cart.go:47] no", ["cart.go:47"]],
  ["ERROR:[cart.go:47] caller:stock.go:9", ["cart.go:47", "stock.go:9"]],
  ['{"source":{"function":"shop.f","file":"\\/src\\/cart.go","line":47}}', ["/src/cart.go:47"]],
  [
    '{"stacktrace":"shop.f\\n\\t/src/cart.go:47\\nmain.main\\n\\t/src/main.go:3"}',
    ["/src/cart.go:47", "/src/main.go:3"],
  ],
  ["C:\\new\\cart.go:47", ["C:\\new\\cart.go:47"]],
  ["Cart.Add", []],
])("the places in %s", (text, frames) => expect(framesOf(text)).toEqual(frames));
