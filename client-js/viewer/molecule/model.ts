// The state of a molecule's screen, and the measurements that follow it.
import { isCancelled, Listeners, type Molecule, type MoleculeReport } from "../../src/index.ts";
import { diagramOf, initialState, readState, type State } from "./state.ts";

export class Model {
  readonly molecule: Molecule;
  /** `true` while the user is still dragging. */
  readonly onState = new Listeners<boolean>();
  readonly onReport = new Listeners();
  readonly onView = new Listeners<"user" | "restored">();
  state: State;
  /** It may be of an earlier state: see `measured`. */
  report?: MoleculeReport;
  #reported = "";
  #asking = false;

  constructor(molecule: Molecule) {
    this.molecule = molecule;
    this.state = initialState(molecule.entry);
  }

  get measured(): boolean {
    return this.#reported === JSON.stringify(diagramOf(this.state));
  }

  change(change: Partial<State>, moving = false): void {
    // Another choice of atoms numbers them anew.
    const renumbered = ["model", "hydrogens", "waters", "hetero"].some((key) => key in change);
    this.state = { ...this.state, ...(renumbered && { selected: undefined }), ...change };
    this.onState.emit(moving);
    this.onView.emit("user");
  }

  restore(view: unknown): void {
    this.state = readState(view, this.molecule.entry);
    this.onState.emit(true);
    this.onView.emit("restored");
  }

  /** One request at a time, so that a moving slider queues nothing. */
  async measure(): Promise<void> {
    if (this.#asking) return;
    this.#asking = true;
    while (!this.measured) {
      const diagram = diagramOf(this.state);
      try {
        this.report = await this.molecule.report(diagram);
      } catch (error) {
        if (isCancelled(error)) return;
        // The picture fails for the same reason, and says so.
        this.report = undefined;
      }
      this.#reported = JSON.stringify(diagram);
      this.onReport.emit();
    }
    this.#asking = false;
  }
}
