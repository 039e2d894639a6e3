// The screen for a molecule: its picture and its panel around one model.
import { isCancelled, Molecule } from "../../src/index.ts";
import type { SourceContext, SourceScreen } from "../shell/source.ts";
import { Controls } from "../ui/controls.ts";
import { fill, h, setText } from "../ui/dom.ts";
import { joined, sentence } from "../ui/format.ts";
import { notice, toast } from "../ui/widgets.ts";
import { Model } from "./model.ts";
import { panel } from "./panel.ts";
import { Stage } from "./stage.ts";

export async function openMolecule(context: SourceContext): Promise<SourceScreen> {
  const molecule = await Molecule.open(context.client, context.id, context.signal);
  const model = new Model(molecule);
  try {
    if (context.view !== undefined) model.restore(context.view);
  } catch {
    toast("The view in this link is damaged, so the molecule opens in its usual view.");
  }
  const controls = new Controls();
  const stage = new Stage(model);
  const element = h("div", "molecule", stage.element, panel(model, controls));
  const facts = h("p", {}, molecule.entry.summary);
  const heading = h("div", "heading", h("h1", {}, molecule.entry.name), facts);
  model.onState.add(() => controls.sync());
  model.onReport.add(() => controls.sync());
  controls.sync();

  molecule.onStatus.add((status) => {
    setText(facts, joined(molecule.entry.summary, status === "reconnecting" && "Reconnecting…"));
    const { failure } = molecule;
    if (!failure || isCancelled(failure)) return;
    stage.close();
    fill(heading);
    fill(element, notice("warning", "This molecule is no longer available", sentence(failure)));
  });

  return {
    element,
    heading,
    view: () => model.state,
    restore: (view) => model.restore(view),
    onView: model.onView,
    onPointer: stage.onPointer,
    showPointers: (pointers) => stage.showPointers(pointers),
    close() {
      stage.close();
      molecule.close();
    },
  };
}
