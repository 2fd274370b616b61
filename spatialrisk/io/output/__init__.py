"""Where output may go, and how layers, tables and maps are written there."""
